//! Connecting, migrating, and the two ways in: one to read and one to write.

use std::{
    fs::{File, OpenOptions, TryLockError},
    path::{Path, PathBuf},
    sync::LazyLock,
    time::Duration,
};

use countersign_core::{MailboxId, Timestamp, tools::Tools};
use sqlx::{
    ConnectOptions, SqlStr,
    migrate::{MigrateError, Migration, MigrationType, Migrator},
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous},
};
use tokio::sync::watch;

use super::{
    changes::Changes,
    postgres,
    sql::Connection,
    sqlite::{BUSY_TIMEOUT, Readers, Writer},
};
use crate::{Event, Result, Scope, Snapshot, StoreError, Tx, params};

static SQLITE: LazyLock<Migrator> =
    LazyLock::new(|| migrator(include!(concat!(env!("OUT_DIR"), "/sqlite.rs"))));
static POSTGRES: LazyLock<Migrator> =
    LazyLock::new(|| migrator(include!(concat!(env!("OUT_DIR"), "/postgres.rs"))));

/// Each file is its version, its description and its SQL.
fn migrator(files: impl IntoIterator<Item = (i64, &'static str, &'static str)>) -> Migrator {
    let migration = |(version, words, sql): (i64, &'static str, &'static str)| {
        Migration::new(version, words.into(), MigrationType::Simple, SqlStr::from_static(sql), false)
    };
    Migrator::with_migrations(files.into_iter().map(migration).collect())
}

/// The wait for the first connection to PostgreSQL.
const CONNECTING: Duration = Duration::from_secs(30);

/// A killed server's lock can outlive it for a moment, as when a child that it was starting still has the file open.
const LOCK_TRIES: u32 = 40;
const LOCK_RETRY: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub struct Store {
    pools: Pools,
    changes: Changes,
    /// The tools by which a stored interrupt is read. There are none until the backend adds them.
    pub tools: Tools,
}

#[derive(Clone)]
enum Pools {
    Sqlite { writer: Writer, readers: Readers, file: PathBuf },
    Postgres(postgres::Pool),
}

/// Held by the one server of an SQLite file. The system lets go of it when the process dies.
pub struct ServerLock {
    _file: File,
}

impl Store {
    /// Opens `sqlite:PATH` or `postgres://…`, and applies any new migrations.
    pub async fn open(url: &str) -> Result<Self> {
        Self::open_at(url, Self::latest_version()).await
    }

    /// Opens `sqlite:PATH` or `postgres://…`, and applies the migrations up to this version.
    pub async fn open_at(url: &str, version: i64) -> Result<Self> {
        let changes = Changes::default();
        match url.split_once(':') {
            Some(("sqlite", _)) => {
                Self::open_file(url.parse::<SqliteConnectOptions>()?.get_filename(), version).await
            }
            Some(("postgres" | "postgresql", _)) => {
                let options = postgres::options(url)?;
                // A pool retries in silence until it times out. One connection fails with the cause.
                let connecting = tokio::time::timeout(CONNECTING, async {
                    postgres::refuse_shared_sessions(&options).await?;
                    Ok::<_, StoreError>(options.connect().await?)
                });
                let mut connection = connecting.await.map_err(|_| StoreError::Silent)??;
                POSTGRES.run_to(version, &mut connection).await.map_err(explain)?;
                let pool = postgres::Pool::new(options);
                changes.share_through(&pool).await?;
                Ok(Self { pools: Pools::Postgres(pool), changes, tools: Tools::default() })
            }
            _ => Err(StoreError::UnknownScheme),
        }
    }

    pub async fn open_file(file: &Path, version: i64) -> Result<Self> {
        // Neither the switch to WAL nor sqlx's migrator is safe beside another process doing the same.
        let opening = private_file(&beside(file, "open"))?;
        let locked = tokio::task::spawn_blocking(move || opening.lock().map(|()| opening)).await;
        let _opening =
            locked.map_err(std::io::Error::other).flatten().map_err(|error| file_error(file, error))?;
        // Closing a file drops this process's SQLite locks on it, so one that exists is left alone.
        if !file.exists() {
            private_file(file)?;
        }

        let options = SqliteConnectOptions::new().filename(file).busy_timeout(BUSY_TIMEOUT);
        let mut migrating = options
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            .connect()
            .await?;
        SQLITE.run_to(version, &mut migrating).await.map_err(explain)?;
        let (writer, readers) = (Writer::open(file)?, Readers::new(file));
        sqlx::Connection::close(migrating).await?;
        let pools = Pools::Sqlite { writer, readers, file: file.to_owned() };
        Ok(Self { pools, changes: Changes::default(), tools: Tools::default() })
    }

    /// The number of the last migration that this program has.
    pub fn latest_version() -> i64 {
        SQLITE.iter().map(|known| known.version).max().unwrap_or_default()
    }

    /// The number of a database's last migration. `None` if Countersign has no tables there. This changes nothing.
    pub async fn version_of(url: &str) -> Result<Option<i64>> {
        const LATEST: &str = "SELECT max(version) FROM _sqlx_migrations";
        let latest: sqlx::Result<Option<i64>> = match url.split_once(':') {
            Some(("sqlite", _)) => {
                let options: SqliteConnectOptions = url.parse()?;
                if !options.get_filename().exists() {
                    return Ok(None);
                }
                sqlx::query_scalar(LATEST).fetch_one(&mut options.read_only(true).connect().await?).await
            }
            Some(("postgres" | "postgresql", _)) => {
                let options = postgres::options(url)?;
                postgres::refuse_shared_sessions(&options).await?;
                sqlx::query_scalar(LATEST).fetch_one(&mut options.connect().await?).await
            }
            _ => return Err(StoreError::UnknownScheme),
        };
        let latest = match latest {
            Err(sqlx::Error::Database(error)) if error.message().contains("_sqlx_migrations") => None,
            other => other?,
        };
        if latest > Some(Self::latest_version()) { Err(StoreError::Newer) } else { Ok(latest) }
    }

    pub async fn read(&self) -> Result<Snapshot> {
        self.begin(false).await
    }

    /// The one way to write.
    pub async fn write(&self) -> Result<Tx> {
        let inner = self.begin(true).await?;
        Ok(Tx { inner, changes: self.changes.clone(), about: Vec::new(), events: Vec::new() })
    }

    async fn begin(&self, write: bool) -> Result<Snapshot> {
        let connection = match &self.pools {
            Pools::Sqlite { writer, .. } if write => Connection::Writing(writer.begin().await?),
            Pools::Sqlite { readers, .. } => Connection::Reading(readers.begin().await?),
            Pools::Postgres(pool) => Connection::Postgres(pool.begin(write).await?),
        };
        Ok(Snapshot { connection, scope: Scope::All, tools: self.tools.clone(), found: None })
    }

    /// Writes an SQLite file afresh, while every other write waits. When SQLite moves a row between pages it can leave a
    /// copy in a page's unused space, which `secure_delete` misses. Call it with no transaction open.
    pub async fn rewrite(&self) -> Result<()> {
        let Pools::Sqlite { writer, file, .. } = &self.pools else { return Ok(()) };
        // The copy is as large as the database, so it goes beside that, and not in memory or a small /tmp.
        let folder = file.parent().unwrap_or(file).display().to_string();
        writer
            .alone(BUSY_TIMEOUT, move |connection| {
                connection.pragma_update(None, "temp_store_directory", folder)?;
                let rewritten = connection.execute_batch("PRAGMA temp_store = FILE; VACUUM");
                connection.execute_batch("PRAGMA temp_store = MEMORY").and(rewritten)
            })
            .await
    }

    /// The size of an SQLite file, and 0 on PostgreSQL.
    pub fn file_bytes(&self) -> u64 {
        let Pools::Sqlite { file, .. } = &self.pools else { return 0 };
        file.metadata().map_or(0, |about| about.len())
    }

    /// On SQLite, empties the write-ahead log, which holds earlier versions of pages. Returns false if a
    /// reader kept it from that. Call it with no transaction open.
    pub async fn empty_log(&self) -> Result<bool> {
        let Pools::Sqlite { writer, .. } = &self.pools else { return Ok(true) };
        // Writers are held up meanwhile, so it soon stops waiting.
        let busy: i64 = writer
            .alone(Duration::from_secs(2), |connection| {
                connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))
            })
            .await?;
        Ok(busy == 0)
    }

    /// Fires after each commit, on any server. It is a hint: poll behind it.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// A count that grows with each announced change that could concern someone with this scope.
    pub fn changes_within(&self, scope: &Scope) -> u64 {
        self.changes.tally(scope)
    }

    /// How many audit events of each kind this process has committed.
    pub fn event_counts(&self) -> Vec<(Event, u64)> {
        self.changes.event_counts()
    }

    /// Fires [`Self::changes`] with no commit, for news that is not stored.
    pub fn announce(&self) {
        self.changes.announce(&[]);
    }

    /// On SQLite, becomes the file's one server. On PostgreSQL there may be others, so `None`.
    pub async fn become_only_server(&self) -> Result<Option<ServerLock>> {
        let Pools::Sqlite { file, .. } = &self.pools else { return Ok(None) };
        let lock = private_file(&beside(file, "server"))?;
        for _ in 0..LOCK_TRIES {
            match lock.try_lock() {
                Ok(()) => return Ok(Some(ServerLock { _file: lock })),
                Err(TryLockError::WouldBlock) => tokio::time::sleep(LOCK_RETRY).await,
                Err(TryLockError::Error(error)) => return Err(file_error(file, error)),
            }
        }
        Err(StoreError::InUse(file.display().to_string()))
    }

    /// The mailbox of this name, made if it is new.
    pub async fn mailbox(&self, name: &str, now: Timestamp) -> Result<MailboxId> {
        let mut tx = self.write().await?;
        let sql = "INSERT INTO mailboxes (id, name, created_at) VALUES ($1, $2, $3)
                   ON CONFLICT (name) DO UPDATE SET name = excluded.name RETURNING id";
        let id = tx.first(sql, params![MailboxId::generate(), name, now], |row| row.get("id")).await?;
        tx.commit_quietly().await?;
        Ok(id.ok_or(sqlx::Error::RowNotFound)?)
    }

    pub async fn close(&self) {
        match &self.pools {
            Pools::Sqlite { writer, readers, .. } => {
                readers.close().await;
                writer.close().await;
            }
            Pools::Postgres(pool) => pool.connections.close().await,
        }
    }
}

fn explain(error: MigrateError) -> StoreError {
    if matches!(error, MigrateError::VersionMissing(_)) { StoreError::Newer } else { error.into() }
}

fn beside(file: &Path, purpose: &str) -> PathBuf {
    file.with_added_extension(format!("{purpose}-lock"))
}

/// Opens a file, and makes it, if need be, so that only its owner can read it.
fn private_file(path: &Path) -> Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).append(true).read(true).open(path).map_err(|error| file_error(path, error))
}

fn file_error(path: &Path, error: std::io::Error) -> StoreError {
    StoreError::File(path.display().to_string(), error)
}
