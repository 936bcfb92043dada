//! `countersign backup` and `restore`. A backup is an SQLite database, whichever kind it was made from, so an old
//! one is brought up to date by the same migrations as any other.

use std::{fs, path::Path};

use anyhow::{Context, Result, bail, ensure};
use countersign_assistant::Clock;
use countersign_backend::{SystemClock, Toolbox};
use countersign_core::text;
use countersign_store::{Store, StoreError, TimeMark};
use tempfile::TempPath;

use crate::settings::{Settings, sqlite_url};

const KEY_NOTE: &str = "Stored passwords and keys open only with the secret key that they were saved under, which a \
                        backup does not hold: secret.key in the data folder, or COUNTERSIGN_SECRET_KEY.";

fn threads(count: u64) -> String {
    text::count(count as usize, "thread", "threads")
}

/// Copies a consistent snapshot of the database. It works while a server is running, and migrates nothing.
pub async fn backup(settings: &Settings, file: &Path) -> Result<()> {
    let (name, file, url) = (file.display(), std::path::absolute(file)?, settings.database()?);
    ensure!(!file.exists(), "{name} exists already. Choose another name, or delete it first");
    let version = Store::version_of(&url).await.context("the database cannot be opened")?;
    let version =
        version.context("there is no database to back up. Check COUNTERSIGN_DATA_DIR and _DATABASE_URL")?;
    let unwritable = || format!("{name} cannot be written");
    let scratch = tempfile::tempdir_in(file.parent().unwrap_or(&file)).with_context(unwritable)?;
    let partial = scratch.path().join("backup");

    let (source, copy) = (Store::open_at(&url, version).await?, Store::open_file(&partial, version).await?);
    let (mut rows, mut tx) = (source.read().await?, copy.write().await?);
    let count = tx.copy_from(&mut rows).await.with_context(unwritable)?;
    let has_secrets = tx.has_secrets().await?;
    tx.commit_quietly().await.with_context(unwritable)?;
    ensure!(copy.empty_log().await.with_context(unwritable)?, unwritable());
    copy.close().await;
    TempPath::try_from_path(partial)?.persist_noclobber(&file).with_context(unwritable)?;
    #[cfg(unix)]
    fs::File::open(file.parent().unwrap_or(&file))?.sync_all()?;
    println!("Saved {} in {name}.", threads(count));
    if has_secrets {
        println!("{KEY_NOTE}");
    }
    Ok(())
}

/// Restores a backup into an empty database, in one transaction.
pub async fn restore(settings: &Settings, file: &Path, keep_access: bool) -> Result<()> {
    let name = file.display();
    let mut log = file.as_os_str().to_owned();
    log.push("-wal");
    ensure!(
        !fs::metadata(log).is_ok_and(|log| log.len() > 0),
        "{name} is a database whose latest changes are in a log beside it. Run `countersign backup` on it first"
    );
    // The file itself is never migrated.
    let scratch = tempfile::tempdir_in(settings.made_data_dir()?)?;
    let own = scratch.path().join("backup");
    let copy = || std::io::copy(&mut fs::File::open(file)?, &mut fs::File::create(&own)?);
    copy().with_context(|| format!("{name} cannot be read"))?;
    let (url, unfit) = (sqlite_url(&own)?, || format!("{name} cannot be restored"));
    let version = match Store::version_of(&url).await {
        Err(StoreError::Sql(_)) => {
            bail!("{}, as it is damaged or not a backup. Unpack it if it is compressed", unfit())
        }
        version => version.with_context(unfit)?,
    };
    version.with_context(|| format!("{name} is not a backup of Countersign"))?;
    let source = Store::open(&url).await.with_context(unfit)?;
    let mut rows = source.read().await?;
    rows.check_integrity().await.with_context(unfit)?;

    let target = settings.store().await?;
    let _only_server = target.become_only_server().await?;
    let mut tx = target.write().await?;
    ensure!(
        !tx.is_in_use().await?,
        "the database holds mail or accounts, so nothing was restored. Give an empty one with --data-dir or --database-url"
    );
    let count = tx.copy_from(&mut rows).await.with_context(unfit)?;
    let (held, has_secrets) = (tx.hold_outbox().await?, tx.has_secrets().await?);
    let toolbox = Toolbox::built_in(Default::default());
    let flagged = tx.flag_waiting_drafts(&toolbox.tools).await?;
    tx.set_time_mark(TimeMark::Restored, Some(Clock::now(&SystemClock))).await?;
    let paused = if keep_access { 0 } else { tx.suspend_access().await? };
    tx.commit().await?;
    println!(
        "Restored {}. Passwords and roles are as they were at the backup, so repeat any change to those since.",
        threads(count)
    );
    if !keep_access {
        println!("Every session and link has ended.");
    }
    if paused > 0 {
        let tokens = text::count(paused as usize, "token is", "tokens are");
        println!(
            "{tokens} paused until an admin confirms each, in Settings or with `countersign token confirm --name NAME`."
        );
    }
    if flagged > 0 {
        let drafts = text::count(flagged, "waiting draft is", "waiting drafts are");
        println!("{drafts} flagged, as it may have been approved since the backup.");
    }
    if held > 0 {
        let messages = text::count(held as usize, "message is", "messages are");
        println!(
            "{messages} held in Needs review until someone releases each, as it may have gone since the backup."
        );
    }
    if has_secrets {
        println!("{KEY_NOTE}");
    }
    Ok(())
}
