//! One topic's index on disk, shared between processes.
//!
//! sled admits one process, so each takes short *turns* at it and searches from what it loaded. A stamp file holds the
//! latest generation, and every turn leaves a copy of the catalogue, so that a search seldom needs a turn at all.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use arc_swap::ArcSwapOption;

use super::catalog::{self, Catalog, CatalogDatabase};
use super::catalog_copy;
use super::error::{IndexError, Result};
use super::manifest::{self, IndexIdentity, Manifest};
use super::policy::Policy;
use super::segment::Segment;
use super::snapshot::IndexSnapshot;
use crate::config::{create_private_dir, lock_file};

/// After this a search goes on without the index.
const READER_PATIENCE: Duration = Duration::from_millis(250);
const WRITER_PATIENCE: Duration = Duration::from_secs(30);
const STAMP: &str = "stamp";
/// Beside the indexes' folders, so that deleting one leaves its locks in force.
pub(super) const LOCKS: &str = "locks";

/// One topic's index on disk.
#[derive(Debug)]
pub struct IndexStore {
    pub topic: Arc<str>,
    pub(super) folder: PathBuf,
    loaded: ArcSwapOption<IndexSnapshot>,
}

type CatalogEdit<'a> = &'a dyn Fn(&mut Catalog);

impl IndexStore {
    pub(super) fn new(topic: Arc<str>, folder: PathBuf) -> Self {
        Self { topic, folder, loaded: ArcSwapOption::empty() }
    }

    pub fn exists(&self) -> bool {
        self.folder.join(manifest::FILE).exists()
    }

    pub fn bytes(&self) -> u64 {
        size_of_folder(&self.folder)
    }

    /// When it was last searched or its policy set.
    pub fn last_used(&self) -> Option<SystemTime> {
        fs::metadata(self.folder.join(manifest::FILE)).and_then(|metadata| metadata.modified()).ok()
    }

    pub fn note_use(&self) {
        // It only decides which index the disk budget takes first.
        let _ = File::open(self.folder.join(manifest::FILE)).and_then(|file| file.set_modified(SystemTime::now()));
    }

    pub fn manifest(&self) -> Result<Manifest> {
        Manifest::read(&self.folder)
    }

    pub fn policy(&self) -> Result<Policy> {
        Ok(self.manifest()?.policy)
    }

    /// The latest commit or, if no turn can be had in time, the one that was loaded before.
    pub fn load(&self) -> Result<Arc<IndexSnapshot>> {
        let manifest = Manifest::read(&self.folder).inspect_err(|_| self.loaded.store(None))?;
        let loaded = self.loaded.load_full().filter(|loaded| loaded.manifest == manifest);
        let generation = self.stamp();
        if let Some(loaded) = loaded.as_ref().filter(|loaded| loaded.state().generation == generation) {
            return Ok(loaded.clone());
        }
        let open = loaded.as_ref().map_or(&[][..], |loaded| loaded.segments());
        if let Ok(catalog) = catalog_copy::read(&self.folder, manifest.serial, generation, open) {
            return Ok(self.keep(manifest, catalog));
        }
        match (self.turn(READER_PATIENCE, None), loaded) {
            (Err(IndexError::Busy), Some(loaded)) => Ok(loaded),
            // sled writes even to open, which a full or read-only disk refuses.
            (Err(IndexError::Io(_)), _) => {
                Ok(Arc::new(IndexSnapshot::new(manifest, Catalog::from_footers(&self.folder)?)))
            }
            (outcome, _) => outcome,
        }
    }

    fn keep(&self, manifest: Manifest, catalog: Catalog) -> Arc<IndexSnapshot> {
        let snapshot = Arc::new(IndexSnapshot::new(manifest, catalog));
        self.loaded.store(Some(snapshot.clone()));
        snapshot
    }

    /// As `load`, for a writer, which waits for its turn and takes no substitute.
    pub(super) fn latest(&self) -> Result<Arc<IndexSnapshot>> {
        let manifest = Manifest::read(&self.folder)?;
        let is_latest =
            |loaded: &Arc<IndexSnapshot>| loaded.manifest == manifest && loaded.state().generation == self.stamp();
        self.loaded.load_full().filter(is_latest).map_or_else(|| self.reload(), Ok)
    }

    /// Asks sled itself, since a writer that was killed may have committed and not stamped.
    pub(super) fn reload(&self) -> Result<Arc<IndexSnapshot>> {
        self.turn(WRITER_PATIENCE, None)
    }

    pub(super) fn wait_for_turn(&self) -> Result<File> {
        self.lock("turn", Instant::now() + WRITER_PATIENCE)
    }

    pub(super) fn change(&self, edit: CatalogEdit) -> Result<Arc<IndexSnapshot>> {
        self.turn(WRITER_PATIENCE, Some(edit))
    }

    /// sled's files keep what was replaced. Earlier releases put segments' footers there, which hold some values.
    pub(super) fn erase_past_catalogs(&self) -> Result<()> {
        self.take_turn(WRITER_PATIENCE, Some(&|_| {}), true).map(drop)
    }

    /// Takes a segment out of the catalogue, so that searches scan its offsets and the next sync reads them again.
    pub fn report_damage(&self, segment: u64, what: &str) -> Result<()> {
        let edit = |catalog: &mut Catalog| {
            catalog.segments.retain(|known| known.id != segment);
            catalog.state.damage = Some(what.to_owned());
        };
        self.turn(READER_PATIENCE, Some(&edit)).map(drop)
    }

    /// From now on every hit is looked for in Kafka before it counts.
    pub fn note_compacted(&self) -> Result<()> {
        self.turn(READER_PATIENCE, Some(&|catalog| catalog.state.compacted = true)).map(drop)
    }

    /// It takes effect on what is there at the next tidying.
    pub fn set_policy(&self, policy: &Policy) -> Result<()> {
        let _turn = self.wait_for_turn()?;
        Ok(Manifest { policy: policy.clone(), ..Manifest::read(&self.folder)? }.write(&self.folder)?)
    }

    /// The records stay. The caller holds the writer's lock.
    pub fn set_identity(&self, identity: IndexIdentity) -> Result<()> {
        let _turn = self.wait_for_turn()?;
        Ok(Manifest { identity, ..Manifest::read(&self.folder)? }.write(&self.folder)?)
    }

    /// Replaces whatever is there by an empty index, or by none. The caller holds the writer's lock.
    pub(super) fn replace(&self, fresh: Option<(IndexIdentity, Policy)>) -> Result<()> {
        let _turn = self.wait_for_turn()?;
        if let Err(newer @ IndexError::Newer { .. }) = Manifest::read(&self.folder) {
            return Err(newer);
        }
        self.loaded.store(None);
        // Without its manifest the rest is no index, however far the deleting gets.
        unless_absent(fs::remove_file(self.folder.join(manifest::FILE)))?;
        unless_absent(fs::remove_dir_all(&self.folder))?;
        if let Some((identity, policy)) = fresh {
            create_private_dir(&self.folder)?;
            Manifest { identity, policy, serial: fastrand::u64(..) }.write(&self.folder)?;
        }
        Ok(())
    }

    /// The lock lasts as long as the file is open, so a process that dies leaves none behind.
    pub(super) fn lock(&self, purpose: &str, deadline: Instant) -> Result<File> {
        let locks = self.folder.with_file_name(LOCKS);
        create_private_dir(&locks)?;
        let name = format!("{}.{purpose}", self.folder.file_name().unwrap_or_default().display());
        lock_file(&locks.join(name), deadline.saturating_duration_since(Instant::now()))?.ok_or(IndexError::Busy)
    }

    fn stamp(&self) -> u64 {
        fs::read_to_string(self.folder.join(STAMP)).ok().and_then(|text| text.trim().parse().ok()).unwrap_or(0)
    }

    fn turn(&self, patience: Duration, edit: Option<CatalogEdit>) -> Result<Arc<IndexSnapshot>> {
        self.take_turn(patience, edit, false)
    }

    fn take_turn(&self, patience: Duration, edit: Option<CatalogEdit>, anew: bool) -> Result<Arc<IndexSnapshot>> {
        let deadline = Instant::now() + patience;
        let _turn = self.lock("turn", deadline)?;
        let manifest = Manifest::read(&self.folder)?;
        let loaded = self.loaded.load_full().filter(|loaded| loaded.manifest.serial == manifest.serial);
        let loaded = loaded.as_ref().map_or(&[][..], |loaded| loaded.segments());
        // sled can panic on a damaged file.
        let attempt = catch_unwind(AssertUnwindSafe(|| self.consult(loaded, edit, deadline)));
        let catalog = match attempt.unwrap_or_else(|_| Err(catalog::damaged())) {
            Err(IndexError::Damaged(what)) => {
                let mut catalog = Catalog::from_footers(&self.folder)?;
                (catalog.state.generation, catalog.state.damage) = (self.stamp(), Some(what));
                edit.into_iter().for_each(|edit| edit(&mut catalog));
                self.write_anew(catalog, deadline)?
            }
            Ok(catalog) if anew || edit.is_some() && self.is_bloated(&catalog) => self.write_anew(catalog, deadline)?,
            outcome => outcome?,
        };
        catalog::make_private(&self.folder.join(catalog::FOLDER))?;
        if let Err(error) = catalog_copy::write(&self.folder, manifest.serial, &catalog) {
            tracing::debug!(%error, "the catalogue was not copied, so searches will ask sled");
        }
        if self.stamp() != catalog.state.generation {
            let stamp = format!("{:020}\n", catalog.state.generation);
            private_file().open(self.folder.join(STAMP))?.write_all(stamp.as_bytes())?;
        }
        Ok(self.keep(manifest, catalog))
    }

    fn consult(&self, loaded: &[Segment], edit: Option<CatalogEdit>, deadline: Instant) -> Result<Catalog> {
        let mut database = CatalogDatabase::open(&self.folder, deadline)?;
        let mut catalog = database.read(loaded)?;
        // sled passes over a damaged part of its log in silence, and opens as it was before.
        if catalog.state.generation < self.stamp() {
            return Err(catalog::damaged());
        }
        if let Some(edit) = edit {
            edit(&mut catalog);
            catalog.state.generation += 1;
            for id in database.write(&catalog)? {
                unless_absent(fs::remove_file(Segment::path(&self.folder, id)))?;
            }
        }
        Ok(catalog)
    }

    /// sled gives no space back, so a catalogue that has grown well past its contents is written anew.
    fn is_bloated(&self, catalog: &Catalog) -> bool {
        let segments: u64 = catalog.segments.iter().map(|segment| segment.data.bytes).sum();
        let spans: u64 = catalog.segments.iter().map(|segment| segment.spans.len() as u64).sum();
        // Opening takes longer the larger it is, so a large index allows it no more than its spans need.
        size_of_folder(&self.folder.join(catalog::FOLDER)) > 256_000 + (segments / 50).min(4_000_000 + 200 * spans)
    }

    /// If this is cut short, the stamp shows that the catalogue is behind, and the footers make it again.
    fn write_anew(&self, mut catalog: Catalog, deadline: Instant) -> Result<Catalog> {
        unless_absent(fs::remove_dir_all(self.folder.join(catalog::FOLDER)))?;
        catalog.state.generation += 1;
        CatalogDatabase::open(&self.folder, deadline)?.write(&catalog)?;
        Ok(catalog)
    }
}

fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).create(true).truncate(false).mode(0o600);
    options
}

pub(super) fn unless_absent(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

pub(super) fn size_of_folder(folder: &Path) -> u64 {
    let size = |entry: fs::DirEntry| match entry.metadata() {
        Ok(metadata) if metadata.is_dir() => size_of_folder(&entry.path()),
        Ok(metadata) => metadata.len(),
        Err(_) => 0,
    };
    fs::read_dir(folder).into_iter().flatten().flatten().map(size).sum()
}
