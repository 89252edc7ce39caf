//! One proxied connection, with as much of the MySQL protocol as it takes to name statements.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Weak};

use super::{Action, Shared, Statement};

const QUIT: u8 = 0x01;
const QUERY: u8 = 0x03;
const PREPARE: u8 = 0x16;
const EXECUTE: u8 = 0x17;

/// A packet of this length is continued in the next.
const FULL_PACKET: usize = 0xFF_FFFF;

pub struct Link {
    number: usize,
    client: TcpStream,
    server: TcpStream,
    shared: Arc<Shared>,
    stalled: AtomicBool,
    losing_reply: AtomicBool,
    /// The text whose statement number the server's next packet gives.
    preparing: Mutex<Option<String>>,
    prepared: Mutex<HashMap<Vec<u8>, String>>,
}

impl Link {
    pub(super) fn start(
        number: usize,
        client: TcpStream,
        server: TcpStream,
        shared: Arc<Shared>,
    ) -> Weak<Self> {
        let _ = (client.set_nodelay(true), server.set_nodelay(true));
        let link = Arc::new(Self {
            number,
            client,
            server,
            shared,
            stalled: AtomicBool::new(false),
            losing_reply: AtomicBool::new(false),
            preparing: Mutex::default(),
            prepared: Mutex::default(),
        });
        for pump in [Self::pass_requests, Self::pass_replies] {
            let link = Arc::clone(&link);
            std::thread::spawn(move || {
                let _ = pump(&link);
                if !link.stalled.load(SeqCst) {
                    link.cut();
                }
            });
        }
        Arc::downgrade(&link)
    }

    pub fn cut(&self) {
        let _ = self.client.shutdown(Shutdown::Both);
        let _ = self.server.shutdown(Shutdown::Both);
    }

    pub fn stall(&self) {
        self.stalled.store(true, SeqCst);
    }

    fn pass_requests(&self) -> io::Result<()> {
        loop {
            let (sequence, mut body) = read_packet(&self.client)?;
            if self.stalled.load(SeqCst) {
                continue;
            }
            // Only a command starts at sequence 0; the log-in does not.
            let action = match sequence {
                0 => self.inspect(&mut body),
                _ => Action::Forward,
            };
            match action {
                Action::Forward => {}
                Action::Cut => return Ok(()),
                Action::LoseReply => self.losing_reply.store(true, SeqCst),
                Action::Stall | Action::StallReply => self.stall(),
            }
            if action != Action::Stall {
                write_packet(&self.server, sequence, &body)?;
            }
        }
    }

    fn inspect(&self, body: &mut Vec<u8>) -> Action {
        let text = match body.first() {
            Some(&QUERY) => self.rewrite(body),
            Some(&PREPARE) => {
                *self.preparing.lock().unwrap() = Some(self.rewrite(body));
                return Action::Forward;
            }
            Some(&EXECUTE) => self.prepared.lock().unwrap()[&body[1..5]].clone(),
            Some(&QUIT) => {
                let delay = *self.shared.quit_delay.lock().unwrap();
                std::thread::sleep(delay);
                return Action::Forward;
            }
            _ => return Action::Forward,
        };
        self.shared.hooks.ask(&Statement {
            text: &text,
            connection: self.number,
        })
    }

    fn rewrite(&self, body: &mut Vec<u8>) -> String {
        let text = String::from_utf8_lossy(&body[1..]).into_owned();
        if body.len() < FULL_PACKET
            && let Some(replaced) = self.shared.hooks.replaced(&text)
        {
            body.splice(1.., replaced.bytes());
            return replaced;
        }
        text
    }

    fn pass_replies(&self) -> io::Result<()> {
        let mut buffer = vec![0; 64 * 1024];
        loop {
            let mut length = (&self.server).read(&mut buffer)?;
            if length == 0 || self.losing_reply.load(SeqCst) {
                return Ok(());
            }
            if let Some(text) = self.preparing.lock().unwrap().take() {
                // The reply is a header of four bytes, 0 for success, and four of the number.
                (&self.server).read_exact(&mut buffer[length.min(9)..9])?;
                length = length.max(9);
                if buffer[4] == 0 {
                    let number = buffer[5..9].to_vec();
                    self.prepared.lock().unwrap().insert(number, text);
                }
            }
            if !self.stalled.load(SeqCst) {
                (&self.client).write_all(&buffer[..length])?;
            }
        }
    }
}

fn read_packet(mut stream: &TcpStream) -> io::Result<(u8, Vec<u8>)> {
    let mut header = [0; 4];
    stream.read_exact(&mut header)?;
    let mut body = vec![0; u32::from_le_bytes(header) as usize & FULL_PACKET];
    stream.read_exact(&mut body)?;
    Ok((header[3], body))
}

fn write_packet(mut stream: &TcpStream, sequence: u8, body: &[u8]) -> io::Result<()> {
    let mut header = (body.len() as u32).to_le_bytes();
    header[3] = sequence;
    stream.write_all(&[&header, body].concat())
}
