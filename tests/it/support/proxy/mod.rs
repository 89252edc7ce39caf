//! A loopback proxy that sees each statement and can break the connection around it.

mod link;

use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use url::Url;

use link::Link;

/// A statement about to reach the server. A prepared one shows its placeholders.
pub struct Statement<'a> {
    pub text: &'a str,
    /// Counts the proxy's connections from 0.
    pub connection: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Forward,
    /// Closes both sides. The server never sees the statement.
    Cut,
    /// Closes both sides once the server has begun to answer. The client sees no answer.
    LoseReply,
    /// Nothing passes from now on, not even a close. The server never sees the statement.
    Stall,
    /// The server gets the statement, and then nothing passes.
    StallReply,
}

type Hook = Arc<dyn Fn(&Statement) -> Action + Send + Sync>;

#[derive(Default)]
struct Shared {
    hook: Mutex<Option<Hook>>,
    replacements: Mutex<Vec<(String, String)>>,
    links: Mutex<Vec<Weak<Link>>>,
    quit_delay: Mutex<Duration>,
    refusing: AtomicBool,
    closed: AtomicBool,
}

pub struct Proxy {
    url: Url,
    shared: Arc<Shared>,
}

impl Proxy {
    /// A proxy in front of the database at `url`.
    pub fn new(url: &str) -> Self {
        let mut url: Url = url.parse().unwrap();
        let target = format!("{}:{}", url.host().unwrap(), url.port().unwrap_or(3306));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        url.set_host(Some("127.0.0.1")).unwrap();
        url.set_port(Some(listener.local_addr().unwrap().port()))
            .unwrap();
        url.set_query(Some("ssl-mode=DISABLED"));
        let shared = Arc::<Shared>::default();
        let accepting = Arc::clone(&shared);
        std::thread::spawn(move || accept(&listener, &target, &accepting));
        Self { url, shared }
    }

    /// The same database through the proxy, without TLS.
    pub fn url(&self) -> String {
        self.url.to_string()
    }

    /// Asks `hook` what to do with each statement. The statement waits while the hook runs, and
    /// the one before it on that connection has been answered.
    pub fn on_statement(&self, hook: impl Fn(&Statement) -> Action + Send + Sync + 'static) {
        *self.shared.hook.lock().unwrap() = Some(Arc::new(hook));
    }

    pub fn clear_hook(&self) {
        *self.shared.hook.lock().unwrap() = None;
    }

    /// Replaces text in every statement sent or prepared from now on.
    pub fn replace(&self, from: &str, to: &str) {
        let replacement = (from.to_owned(), to.to_owned());
        self.shared.replacements.lock().unwrap().push(replacement);
    }

    /// Keeps a session, and so its locks, for this long after its client has said goodbye.
    pub fn delay_quits(&self, delay: Duration) {
        *self.shared.quit_delay.lock().unwrap() = delay;
    }

    /// Closes every open connection, stalled ones too.
    pub fn cut_all(&self) {
        self.each_link(Link::cut);
    }

    /// Stalls every open connection for good. New ones work.
    pub fn stall_all(&self) {
        self.each_link(Link::stall);
    }

    /// Whether new connections are closed at once.
    pub fn refuse(&self, refusing: bool) {
        self.shared.refusing.store(refusing, SeqCst);
    }

    fn each_link(&self, act: fn(&Link)) {
        let links = self.shared.links.lock().unwrap();
        for link in links.iter().filter_map(Weak::upgrade) {
            act(&link);
        }
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.shared.closed.store(true, SeqCst);
        // Wakes the accepting thread.
        let _ = TcpStream::connect((Ipv4Addr::LOCALHOST, self.url.port().unwrap()));
        self.clear_hook();
        self.cut_all();
    }
}

fn accept(listener: &TcpListener, target: &str, shared: &Arc<Shared>) {
    for (number, client) in listener.incoming().flatten().enumerate() {
        if shared.closed.load(SeqCst) {
            return;
        }
        if !shared.refusing.load(SeqCst)
            && let Ok(server) = TcpStream::connect(target)
        {
            let link = Link::start(number, client, server, Arc::clone(shared));
            shared.links.lock().unwrap().push(link);
        }
    }
}
