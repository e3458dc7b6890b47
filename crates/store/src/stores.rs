//! Every bucket that one set of keys opens.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use opendal::Operator;
use parking_lot::Mutex;
use tamis_core::stamp::Relied;
use tamis_core::storage::{self, Ranged, Store, Upload};
use tamis_core::{Backlog, Error, ErrorKind, Result};

use crate::Keys;
use crate::bucket::Bucket;
use crate::net::Net;
use crate::object::Object;
use crate::transfer::{Download, Sent, unwritten};

pub struct Stores {
    net: Arc<Net>,
    keys: Mutex<Keys>,
    buckets: Mutex<HashMap<(&'static str, String), Arc<Bucket>>>,
    /// The buckets that have taken an object.
    writable: Mutex<HashSet<String>>,
    relied: Arc<Relied>,
    looked_up: Relied,
    backlog: Arc<Backlog>,
}

impl Stores {
    /// `scratch` is a folder for what is on its way up or down.
    pub fn new(keys: Keys, threads: usize, scratch: PathBuf) -> Self {
        Self::on(Arc::new(Net::new(threads, scratch)), keys, Arc::default())
    }

    fn on(net: Arc<Net>, keys: Keys, backlog: Arc<Backlog>) -> Self {
        let (buckets, writable, relied, looked_up) = Default::default();
        Self { net, keys: keys.into(), buckets, writable, relied, looked_up, backlog }
    }

    /// Stores that start with the same keys, and can be given others.
    #[must_use]
    pub fn apart(&self) -> Self {
        Self::on(self.net.clone(), self.keys.lock().clone(), self.backlog.clone())
    }

    /// Further requests use these options, also for objects that are open.
    pub fn add_keys<'a>(&self, options: impl IntoIterator<Item = (&'a String, &'a String)>) -> Result<()> {
        let (buckets, mut keys) = (self.buckets.lock(), self.keys.lock());
        keys.add(options)?;
        buckets.values().try_for_each(|bucket| bucket.renew(&keys))
    }

    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.net.block_on(work)
    }

    /// Runs `work` until it ends or the stores are dropped.
    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.net.runtime().spawn(work);
    }

    fn locate<'a>(&self, path: &'a Path) -> Result<(Arc<Bucket>, &'a str)> {
        let url = storage::url(path).ok_or_else(|| Error::row(format!("{} is no URL", path.display())))?;
        let (name, mut buckets) = ((url.service().map_err(Error::row)?, url.bucket.to_owned()), self.buckets.lock());
        if !buckets.contains_key(&name) {
            buckets.insert(name.clone(), Bucket::new(&self.net, name.0, url.bucket, &self.keys.lock())?.into());
        }
        Ok((buckets[&name].clone(), url.key))
    }

    /// The operator of the bucket of `path`, and the key in it.
    pub fn operator<'a>(&self, path: &'a Path) -> Result<(Operator, &'a str)> {
        self.locate(path).map(|(bucket, key)| (bucket.operator(), key))
    }

    /// What the failure of a request through [`Self::operator`] means.
    pub fn blame(&self, path: &Path, cause: &opendal::Error) -> Error {
        self.locate(path).map_or_else(|error| error, |(bucket, _)| bucket.blame(path, cause))
    }

    /// Writes a small hidden object beside `path` and removes it. Returns whether the store refused to write it a
    /// second time when it was told not to replace anything.
    pub fn try_writing(&self, path: &Path) -> Result<bool> {
        let trial = path.with_file_name(format!(".tamis-trial-{:016x}", fastrand::u64(..)));
        let (bucket, key) = self.locate(&trial).map_err(unwritten)?;
        let write = async |operator: Operator| {
            operator.write(key, "trial").await?;
            let again = operator.write_with(key, "trial").if_not_exists(true).await;
            // Keys that may only add objects are good enough.
            let _ = operator.delete(key).await;
            Ok(again.is_err_and(|cause| cause.kind() == opendal::ErrorKind::ConditionNotMatch))
        };
        bucket.ask(path, write).map_err(unwritten)
    }

    fn object(&self, path: &Path) -> Result<Object> {
        self.locate(path).map(|(bucket, key)| Object::new(bucket, path.to_owned(), key.to_owned(), self.relied.clone()))
    }
}

impl fmt::Debug for Stores {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("object stores")
    }
}

impl Store for Stores {
    fn size(&self, path: &Path) -> Result<Option<u64>> {
        let (bucket, key) = self.locate(path)?;
        Ok(bucket.stat(path, key)?.map(|found| found.content_length()))
    }

    fn list(&self, folder: &Path, deep: bool) -> Result<Vec<(PathBuf, u64)>> {
        let ((bucket, key), url) = (self.locate(folder)?, storage::url(folder).expect("it was located"));
        let prefix = format!("{}/", key.trim_end_matches('/'));
        let entries = bucket.ask(folder, async |operator| operator.list_with(&prefix).recursive(deep).await);
        let misnamed =
            |error: Error| if error.kind == ErrorKind::Row { Error { kind: ErrorKind::Usage, ..error } } else { error };
        let entries = entries.map_err(misnamed)?;
        let objects = entries.iter().filter(|entry| entry.metadata().is_file());
        let path = |key: &str| format!("{}://{}/{key}", url.scheme, url.bucket).into();
        Ok(objects.map(|entry| (path(entry.path()), entry.metadata().content_length())).collect())
    }

    fn open(&self, path: &Path) -> Result<Arc<dyn Ranged>> {
        Ok(Arc::new(self.object(path)?))
    }

    fn stream(&self, path: &Path) -> Result<(u64, Box<dyn Read + Send>)> {
        let object = self.object(path)?;
        Ok((object.size()?, Box::new(Download::new(object, self.net.clone()))))
    }

    fn draft(&self, path: &Path) -> Result<File> {
        let bucket = storage::url(path).map(|url| format!("{}://{}", url.scheme, url.bucket)).unwrap_or_default();
        if !self.writable.lock().contains(&bucket) {
            self.try_writing(path)?;
            self.writable.lock().insert(bucket);
        }
        self.net.scratch_file()
    }

    fn upload(&self, path: &Path, draft: &File) -> Result<Box<dyn Upload>> {
        let sent = self.locate(path).and_then(|(bucket, key)| Sent::new(bucket, path, key, draft));
        Ok(Box::new(sent.map_err(unwritten)?))
    }

    fn remove_all(&self, folder: &Path) -> Result<()> {
        let (bucket, key) = self.locate(folder)?;
        let prefix = format!("{}/", key.trim_end_matches('/'));
        bucket.ask(folder, async |operator| operator.delete_with(&prefix).recursive(true).await).map_err(unwritten)
    }

    fn relied(&self) -> &Relied {
        &self.relied
    }

    fn looked_up(&self) -> &Relied {
        &self.looked_up
    }

    fn backlog(&self) -> &Backlog {
        &self.backlog
    }

    fn outage(&self) -> Result<()> {
        self.net.outage.get().cloned().map_or(Ok(()), Err)
    }
}
