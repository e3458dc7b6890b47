//! A loopback HTTP server that answers from a function and remembers what it was asked.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use tamis_core::caption::{CaptionRequest, Captioner, Decoding};
use tamis_core::{Image, Result};
use tamis_llm::{Client, Endpoint};

pub const KEY: &str = "sk-very-secret";

#[derive(Clone)]
pub struct Request {
    /// Which connection carried it, counting from 0.
    pub connection: usize,
    pub target: String,
    pub headers: HashMap<String, String>,
    pub body: Value,
}

pub struct Server {
    pub address: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    /// `answer` gets each request and its number, and returns the raw reply. An empty one hangs up.
    pub fn start(answer: impl Fn(&Request, usize) -> String + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: listener.local_addr().unwrap().to_string(), requests: Arc::default() };
        let shared = Arc::new((answer, Arc::clone(&server.requests)));
        thread::spawn(move || {
            for (connection, stream) in listener.incoming().enumerate() {
                let (shared, mut stream) = (Arc::clone(&shared), BufReader::new(stream.unwrap()));
                thread::spawn(move || {
                    let (answer, requests) = &*shared;
                    while let Some(request) = read_request(&mut stream, connection) {
                        let number = {
                            let mut requests = requests.lock().unwrap();
                            requests.push(request.clone());
                            requests.len() - 1
                        };
                        let raw = answer(&request, number);
                        if raw.is_empty() || stream.get_mut().write_all(raw.as_bytes()).is_err() {
                            break;
                        }
                    }
                });
            }
        });
        server
    }

    pub fn always(raw: String) -> Self {
        Self::start(move |_, _| raw.clone())
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn endpoint(&self) -> Endpoint {
        endpoint(&format!("http://{}/v1", self.address))
    }

    pub fn client(&self) -> Client {
        client(self.endpoint())
    }
}

fn read_request(stream: &mut BufReader<TcpStream>, connection: usize) -> Option<Request> {
    let mut lines = stream.lines().map_while(|line| line.ok()).take_while(|line| !line.is_empty());
    let target = lines.next()?.split(' ').nth(1)?.to_owned();
    let headers: HashMap<_, _> = lines
        .filter_map(|line| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.into())))
        .collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |length: &String| length.parse().unwrap())];
    stream.read_exact(&mut body).ok()?;
    Some(Request { connection, target, headers, body: serde_json::from_slice(&body).unwrap_or_default() })
}

pub fn reply(status: u16, headers: &[&str], body: impl ToString) -> String {
    let body = body.to_string();
    let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
    format!("HTTP/1.1 {status} X\r\n{headers}content-length: {}\r\n\r\n{body}", body.len())
}

pub fn says(text: &str) -> String {
    reply(200, &[], json!({"choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}]}))
}

pub fn endpoint(api_base: &str) -> Endpoint {
    let timeout = Duration::from_secs(60);
    Endpoint {
        api_base: api_base.into(),
        model: "m".into(),
        api_key: Some(KEY.into()),
        timeout,
        retries: 2,
        spacing: Duration::ZERO,
        proxy: None,
    }
}

pub fn client(endpoint: Endpoint) -> Client {
    Client::new(endpoint, Arc::default()).unwrap()
}

pub fn frame() -> Arc<Image> {
    Arc::new(Image { width: 16, height: 8, rgb: vec![90; 16 * 8 * 3] })
}

pub fn caption_with(client: &Client, count: usize, decoding: &Decoding) -> Result<Vec<String>> {
    client.caption(&CaptionRequest { frames: &[frame()], prompt: None, system_prompt: None, count, seed: 7, decoding })
}

pub fn caption(client: &Client) -> Result<Vec<String>> {
    caption_with(client, 1, &Decoding::default())
}
