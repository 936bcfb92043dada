//! The memory allocator.

use std::ffi::c_long;

use mimalloc::{MiMalloc, option_set, sys};

#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

/// A larger block is returned to the system as soon as it is freed.
const LARGEST_KEPT_KIB: c_long = 1024;
/// How long free pages are kept. The default of a second takes 15 MiB more under load, and is no faster.
const KEPT_FOR_MILLISECONDS: c_long = 10;

/// Keeps a burst of mail, or a few large messages, from filling a small machine.
pub fn give_memory_back_soon() {
    option_set(sys::mi_option_arena_max_object_size, LARGEST_KEPT_KIB);
    option_set(sys::mi_option_purge_delay, KEPT_FOR_MILLISECONDS);
    // Or a large block that grows reserves twice its size, which counts against a limit on the process's data.
    option_set(sys::mi_option_remap_threshold, 0);
}
