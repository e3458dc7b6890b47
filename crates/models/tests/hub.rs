//! The downloader against a mock hub on the loopback interface.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::Arc;
use std::{fs, thread};

use parking_lot::Mutex;
use tamis_core::{ErrorKind, Result};
use tamis_models::Hub;
use tempfile::TempDir;

const ID: &str = "owner/model";
const FILE: &str = "model.safetensors";
const SIZE: usize = 10_000_000;

fn contents() -> Vec<u8> {
    (0..SIZE).map(|index| (index % 251) as u8).collect()
}

/// A server that answers each request, given as its lower-case head, with a status and headers, and a body.
struct Mock {
    url: String,
    requests: Arc<Mutex<Vec<String>>>,
    home: TempDir,
}

impl Mock {
    fn new(answer: impl Fn(&str) -> (String, Vec<u8>) + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let log = requests.clone();
        let serve = move |mut stream: TcpStream| {
            let lines = BufReader::new(&stream).lines().map_while(std::io::Result::ok);
            let request = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n").to_lowercase();
            let (head, body) = answer(&request);
            let body = if request.starts_with("head") { &[][..] } else { &body };
            log.lock().push(request);
            let head = format!("HTTP/1.1 {}\r\nconnection: close\r\n\r\n", head.replace('\n', "\r\n"));
            let _ = stream.write_all(head.as_bytes()).and_then(|()| stream.write_all(body));
        };
        thread::spawn(move || listener.incoming().flatten().for_each(serve));
        Self { url, requests, home: TempDir::new().unwrap() }
    }

    fn hub(&self, variables: &[(&str, &str)]) -> Hub {
        let own = [("HF_ENDPOINT", self.url.as_str()), ("HF_HOME", self.home.path().to_str().unwrap())];
        Hub::from_variables(|name| variables.iter().chain(&own).find(|pair| pair.0 == name).map(|pair| pair.1.into()))
    }

    fn fetch(&self, variables: &[(&str, &str)]) -> Result<Option<PathBuf>> {
        self.hub(variables).fetch(ID, &[FILE], &|_| ())
    }

    fn count(&self, words: &str) -> usize {
        self.requests.lock().iter().filter(|request| request.contains(words)).count()
    }

    fn repo(&self) -> PathBuf {
        self.home.path().join("hub/models--owner--model")
    }
}

/// Serves the one file, from where the request asks.
fn serve(request: &str) -> (String, Vec<u8>) {
    if !request.contains(&format!("/{FILE} ")) {
        return ("404 Not Found\ncontent-length: 0".into(), Vec::new());
    }
    let range = request.split_once("range: bytes=").map(|(_, rest)| rest.split('-').next().unwrap().parse().unwrap());
    let body = contents().split_off(range.unwrap_or(0));
    let status = if range.is_some() { "206 Partial Content" } else { "200 OK" };
    (format!("{status}\nx-repo-commit: c0ffee\netag: \"abc\"\ncontent-length: {}", body.len()), body)
}

#[track_caller]
fn assert_whole(fetched: Result<Option<PathBuf>>) {
    assert!(fs::read(fetched.unwrap().unwrap()).unwrap() == contents());
}

#[test]
fn a_file_lands_in_the_standard_cache_and_then_needs_no_network() {
    let (mock, messages) = (Mock::new(serve), Mutex::new(Vec::new()));
    let path = mock.hub(&[]).fetch(ID, &[FILE], &|message| messages.lock().push(message.to_owned())).unwrap().unwrap();
    assert_eq!(path, mock.repo().join("snapshots/c0ffee").join(FILE));
    assert_eq!(fs::read_link(&path).unwrap(), PathBuf::from("../../blobs/abc"));
    assert_eq!(fs::read_to_string(mock.repo().join("refs/main")).unwrap(), "c0ffee");
    assert_eq!(*messages.lock(), ["downloading owner/model: model.safetensors (10 MB)"]);

    let requests = mock.count("");
    assert_whole(mock.fetch(&[]));
    assert_whole(mock.fetch(&[("HF_HUB_OFFLINE", "1")]));
    assert_whole(mock.hub(&[]).fetch(ID, &["other.json", FILE], &|_| ()));
    assert_eq!(mock.count(""), requests);
}

#[test]
fn later_files_come_from_the_same_commit_and_absence_is_remembered() {
    let mock = Mock::new(serve);
    assert_whole(mock.fetch(&[]));
    for _ in 0..2 {
        assert_eq!(mock.hub(&[]).fetch(ID, &["absent.json"], &|_| ()).unwrap(), None);
    }
    assert_eq!((mock.count("absent.json"), mock.count("/resolve/c0ffee/absent.json")), (1, 1));
}

#[test]
fn offline_sends_nothing() {
    let mock = Mock::new(serve);
    assert!(mock.fetch(&[("HF_HUB_OFFLINE", "true")]).unwrap_err().message.contains("HF_HUB_OFFLINE is set"));
    assert_eq!(mock.count(""), 0);
}

#[test]
fn hf_hub_cache_wins_over_hf_home() {
    let (mock, cache) = (Mock::new(serve), TempDir::new().unwrap());
    let path = mock.fetch(&[("HF_HUB_CACHE", cache.path().to_str().unwrap())]).unwrap().unwrap();
    assert!(path.starts_with(cache.path().join("models--owner--model")));
}

#[test]
fn a_transfer_that_keeps_breaking_goes_on_where_it_was() {
    let mock = Mock::new(|request| {
        let (head, mut body) = serve(request);
        body.truncate(SIZE / 5);
        (head, body)
    });
    assert_whole(mock.fetch(&[]));
    assert_eq!(mock.count("get "), 5);
}

#[test]
fn an_unfinished_file_is_never_published() {
    let mock = Mock::new(|request| (serve(&request.replace("range", "ignored")).0, vec![0; 100]));
    let error = mock.fetch(&[]).unwrap_err();
    assert_eq!(error.kind, ErrorKind::Run);
    assert!(error.message.starts_with("cannot download"), "{error}");
    assert!(!mock.repo().join("snapshots").exists() && !mock.repo().join("blobs/abc").exists());
}

#[test]
fn a_server_without_ranges_starts_the_file_again() {
    let mock = Mock::new(|request| serve(&request.replace("range", "ignored")));
    fs::create_dir_all(mock.repo().join("blobs")).unwrap();
    fs::write(mock.repo().join("blobs/abc.incomplete"), &contents()[..100]).unwrap();
    assert_whole(mock.fetch(&[]));
}

#[test]
fn callers_at_the_same_time_download_once() {
    let mock = Mock::new(serve);
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_whole(mock.fetch(&[])));
        }
    });
    assert_eq!(mock.count("get "), 1);
}

#[test]
fn redirects_are_followed_and_the_token_stays_with_the_hub() {
    let storage = Mock::new(serve);
    // The same loopback server, under another host name.
    let location = format!("{}/{FILE}", storage.url.replace("127.0.0.1", "localhost"));
    let mock = Mock::new(move |request| {
        let described = format!("x-repo-commit: c0ffee\nx-linked-etag: \"def\"\nx-linked-size: {SIZE}");
        let head = match request {
            _ if !request.contains("authorization: bearer secret") => "401 Unauthorized".to_owned(),
            _ if request.contains(ID) => format!("307 Moved\nlocation: /owner/renamed/resolve/main/{FILE}"),
            _ => format!("302 Found\n{described}\nlocation: {location}"),
        };
        (head + "\ncontent-length: 0", Vec::new())
    });
    assert!(mock.fetch(&[]).unwrap_err().hint.unwrap().contains("HF_TOKEN"));
    assert_whole(mock.fetch(&[("HF_TOKEN", "secret")]));
    assert!(mock.repo().join("blobs/def").is_file());
    assert_eq!((storage.count("get "), storage.count("secret")), (1, 0));
}

#[test]
fn a_server_cannot_name_a_path_outside_the_cache() {
    let mock = Mock::new(|request| (serve(request).0.replace("abc", "../../abc"), contents()));
    assert_eq!(mock.fetch(&[]).unwrap_err().hint.unwrap(), "check HF_ENDPOINT");
}
