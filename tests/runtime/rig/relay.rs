//! A network on loopback that can be cut, and can lose datagrams.

use rand::RngExt;
use std::net::{SocketAddr, UdpSocket};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

/// Holds every node's address in the cluster file, and forwards to where the node really listens.
pub struct Relay {
    fronts: Arc<[UdpSocket]>,
    routes: Arc<Mutex<Routes>>,
}

#[derive(Default)]
pub struct Routes {
    /// Where each running node listens.
    pub nodes: Vec<Option<SocketAddr>>,
    /// From whom to whom nothing gets through.
    pub cuts: Vec<(usize, usize)>,
    /// The share of the other datagrams that is lost.
    pub loss: f64,
}

impl Relay {
    pub fn new(nodes: usize) -> Self {
        let fronts: Arc<[_]> =
            (0..nodes).map(|_| UdpSocket::bind("127.0.0.1:0").unwrap()).collect();
        let routes = Arc::new(Mutex::new(Routes { nodes: vec![None; nodes], ..Routes::default() }));
        for to in 0..nodes {
            let (fronts, routes) = (Arc::clone(&fronts), Arc::downgrade(&routes));
            fronts[to].set_read_timeout(Some(Duration::from_secs(1))).unwrap();
            std::thread::spawn(move || {
                let mut buffer = vec![0; 1 << 16];
                loop {
                    let received = fronts[to].recv_from(&mut buffer);
                    let Some(routes) = routes.upgrade() else { return };
                    let routes = routes.lock().unwrap();
                    if let Ok((length, source)) = received
                        && let Some((from, target)) = routes.route(source, to)
                    {
                        fronts[from].send_to(&buffer[..length], target).unwrap();
                    }
                }
            });
        }
        Self { fronts, routes }
    }

    pub fn port(&self, node: usize) -> u16 {
        self.fronts[node].local_addr().unwrap().port()
    }

    pub fn routes(&self) -> MutexGuard<'_, Routes> {
        self.routes.lock().unwrap()
    }
}

impl Routes {
    /// The sender and the real address of a datagram that gets through.
    fn route(&self, source: SocketAddr, to: usize) -> Option<(usize, SocketAddr)> {
        let from = self.nodes.iter().position(|&node| node == Some(source))?;
        let is_lost = from != to && rand::rng().random_bool(self.loss);
        (!is_lost && !self.cuts.contains(&(from, to))).then_some((from, self.nodes[to]?))
    }
}
