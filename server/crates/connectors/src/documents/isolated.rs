//! Reading a stranger's file in a child process. A small file can unpack to gigabytes or send a parser
//! round in circles, and only a process can be stopped from outside.

use std::{
    io::{self, Read, Write},
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::{Child, Command},
    sync::Semaphore,
};

use super::{Document, Format, MOST_BYTES, check_size, damaged};

const PATIENCE: Duration = Duration::from_secs(20);
/// Room for the longest answer, and for what the PDF library may print before it.
const MOST_OUTPUT_BYTES: u64 = 16 * 1024 * 1024;
const TOO_COSTLY: &str =
    "Reading the file took too much memory or time. Split it into smaller files, or save it as text.";

/// Two files are read at once, and others wait.
static TURNS: Semaphore = Semaphore::const_new(2);

#[derive(Clone, Debug, Default)]
pub enum Reader {
    #[default]
    InProcess,
    /// The program itself, run as `PROGRAM read-document FORMAT -- CONTENT_TYPE`, which calls [`serve`].
    Child(PathBuf),
}

impl Reader {
    /// Text and HTML are always read in this process, as their readers have limits of their own.
    pub async fn read(&self, format: Format, content_type: &str, bytes: Vec<u8>) -> Result<Document, String> {
        check_size(&bytes)?;
        let turn = TURNS.acquire().await.map_err(|_| "Files cannot be read now. Try again.")?;
        if let (Self::Child(program), Format::Pdf | Format::Docx | Format::Xlsx) = (self, format) {
            let child = start(program, format, content_type)?;
            let answer = tokio::time::timeout(PATIENCE, ask(child, bytes)).await;
            return answer.ok().flatten().ok_or(TOO_COSTLY)?;
        }
        let content_type = content_type.to_owned();
        let reading = tokio::task::spawn_blocking(move || {
            // The thread goes on even if the caller stops waiting, so it holds the turn.
            let _turn = turn;
            super::read(format, &content_type, &bytes)
        });
        reading.await.map_err(damaged)?
    }
}

/// The child gets none of our environment, as that holds keys and passwords.
fn start(program: &Path, format: Format, content_type: &str) -> Result<Child, String> {
    let format: &'static str = format.into();
    Command::new(program)
        .args(["read-document", format, "--", content_type])
        .env_clear()
        // The allocator would otherwise reserve 1 GiB before the child can limit its memory.
        .env("MIMALLOC_ARENA_RESERVE", "0")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .map_err(|error| {
            format!("The program that reads files could not be started: {error}. Restart Countersign.")
        })
}

/// The child's answer, or `None` if it ended without giving one.
async fn ask(mut child: Child, bytes: Vec<u8>) -> Option<Result<Document, String>> {
    let (mut stdin, stdout) = (child.stdin.take()?, child.stdout.take()?);
    // Each pipe is closed when its block ends, which is how the child learns that the file is complete.
    let send = async move { stdin.write_all(&bytes).await };
    let receive = async move {
        let (mut limited, mut output) = (stdout.take(MOST_OUTPUT_BYTES), Vec::new());
        limited.read_to_end(&mut output).await?;
        Ok::<Vec<u8>, io::Error>(output)
    };
    let ((), output) = tokio::try_join!(send, receive).ok()?;
    child.wait().await.ok()?;
    let last_line = output.trim_ascii_end().rsplit(|byte| *byte == b'\n').next()?;
    serde_json::from_slice(last_line).ok()
}

/// The child's side. Reads a file from standard input, and prints the result as one line of JSON.
pub fn serve(format: Format, content_type: &str) -> io::Result<()> {
    let mut bytes = Vec::new();
    io::stdin().lock().take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    let answer = serde_json::to_string(&super::read(format, content_type, &bytes))?;
    let mut stdout = io::stdout().lock();
    // The PDF library may have printed something with no line end.
    writeln!(stdout, "\n{answer}")?;
    stdout.flush()
}
