//! The memory allocator.

use mimalloc::{MiMalloc, option_set, sys};

#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

/// Blocks of over 1 MiB then go back to the system as soon as they are freed, so that a few large messages cannot fill a
/// small machine.
pub fn give_large_blocks_back() {
    // In KiB.
    option_set(sys::mi_option_arena_max_object_size, 1024);
}
