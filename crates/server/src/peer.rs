//! Whose socket is at the other end of a loopback connection.

use std::net::SocketAddr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Peer {
    /// The user who started this server.
    Owner,
    /// Another user, or nobody that the system can name.
    Stranger,
}

pub struct Peers(Option<system::Sockets>);

impl Peers {
    /// For the callers of `listener`. The system is believed only if it names that socket's own user rightly.
    pub fn of(listener: SocketAddr) -> Self {
        let nowhere = match listener {
            SocketAddr::V4(_) => SocketAddr::from(([0_u8; 4], 0)),
            SocketAddr::V6(_) => SocketAddr::from(([0_u8; 16], 0)),
        };
        Self(system::Sockets::open().filter(|sockets| sockets.is_ours(listener, nowhere)))
    }

    /// Under WSL, a browser calls from Windows, where this system knows no user.
    pub fn are_all_known(&self) -> bool {
        self.0.is_some() && std::env::var_os("WSL_DISTRO_NAME").is_none()
    }

    pub fn at(&self, caller: SocketAddr, server: SocketAddr) -> Peer {
        match self.0.as_ref().is_some_and(|sockets| sockets.is_ours(caller, server)) {
            true => Peer::Owner,
            false => Peer::Stranger,
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub struct Sockets;

    impl Sockets {
        pub fn open() -> Option<Self> {
            None
        }

        pub fn is_ours(&self, _: super::SocketAddr, _: super::SocketAddr) -> bool {
            false
        }
    }
}

/// Asks the kernel for one socket by its two addresses, as `sock_diag(7)` describes.
#[cfg(target_os = "linux")]
mod system {
    use std::fs;
    use std::io::Read;
    use std::net::{IpAddr, SocketAddr};
    use std::sync::{Mutex, PoisonError};

    use socket2::{Domain, Protocol, Socket, Type};

    const AF_NETLINK: i32 = 16;
    const NETLINK_SOCK_DIAG: i32 = 4;
    const SOCK_DIAG_BY_FAMILY: u16 = 20;
    const NLM_F_REQUEST: u16 = 1;
    const AF_INET: u8 = 2;
    const AF_INET6: u8 = 10;
    const IPPROTO_TCP: u8 = 6;
    const LOOPBACK_DEVICE: u32 = 1;
    const REQUEST_BYTES: u32 = 72;
    /// Places in the answer, which is an `nlmsghdr` and an `inet_diag_msg`.
    const KIND: usize = 4;
    const REMOTE_PORT: usize = 22;
    const UID: usize = 80;
    const INODE: usize = 84;
    /// In a user namespace, every user that it does not map has this id.
    const UNMAPPED: u32 = 65534;

    pub struct Sockets {
        kernel: Mutex<Socket>,
        user: u32,
    }

    impl Sockets {
        pub fn open() -> Option<Self> {
            let user = rustix::process::geteuid().as_raw();
            let maps_all = |map: String| map.split_whitespace().eq(["0", "0", "4294967295"]);
            if user == UNMAPPED && !fs::read_to_string("/proc/self/uid_map").is_ok_and(maps_all) {
                return None;
            }
            let protocol = Some(Protocol::from(NETLINK_SOCK_DIAG));
            let kernel = Socket::new(Domain::from(AF_NETLINK), Type::DGRAM, protocol).ok()?;
            // The answer is there when the request has been sent.
            kernel.set_nonblocking(true).ok()?;
            Some(Self { kernel: Mutex::new(kernel), user })
        }

        /// Whether a process of this user has the TCP socket from `local` to `remote` open.
        pub fn is_ours(&self, local: SocketAddr, remote: SocketAddr) -> bool {
            let (mut kernel, mut answer) =
                (self.kernel.lock().unwrap_or_else(PoisonError::into_inner), [0; 1024]);
            let length = kernel.send(&request(local, remote)).and_then(|_| kernel.read(&mut answer));
            let has = |place: usize, bytes: &[u8]| answer[place..].starts_with(bytes);
            length.is_ok_and(|length| length >= INODE + 4)
                && has(KIND, &SOCK_DIAG_BY_FAMILY.to_ne_bytes())
                // With no such connection, the kernel gives whatever listens on `local`.
                && has(REMOTE_PORT, &remote.port().to_be_bytes())
                // A socket that was closed has no inode, and reads as root's.
                && !has(INODE, &[0; 4])
                && has(UID, &self.user.to_ne_bytes())
        }
    }

    /// An `nlmsghdr` and an `inet_diag_req_v2`. An IPv6 socket with mapped addresses is found as IPv4.
    fn request(local: SocketAddr, remote: SocketAddr) -> Vec<u8> {
        let address = |end: SocketAddr| match end.ip().to_canonical() {
            IpAddr::V4(address) => [&address.octets()[..], &[0; 12]].concat(),
            IpAddr::V6(address) => address.octets().to_vec(),
        };
        let family = if local.ip().to_canonical().is_ipv4() { AF_INET } else { AF_INET6 };
        let (sequence_and_sender, all_states, any_cookie) = ([0; 8], [0xff; 4], [0xff; 8]);
        [
            &REQUEST_BYTES.to_ne_bytes()[..],
            &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
            &NLM_F_REQUEST.to_ne_bytes(),
            &sequence_and_sender,
            &[family, IPPROTO_TCP, 0, 0],
            &all_states,
            &local.port().to_be_bytes(),
            &remote.port().to_be_bytes(),
            &address(local),
            &address(remote),
            &LOOPBACK_DEVICE.to_ne_bytes(),
            &any_cookie,
        ]
        .concat()
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::net::{Shutdown, TcpListener, TcpStream};

    use super::*;

    #[test]
    fn a_caller_is_the_owner_only_while_its_socket_is_open() {
        for (listen, call) in [("127.0.0.1", "127.0.0.1"), ("127.0.0.1", "::ffff:127.0.0.1"), ("::1", "::1")]
        {
            // A machine may have no IPv6.
            if call.contains(':') && TcpListener::bind("[::1]:0").is_err() {
                continue;
            }
            let listener = TcpListener::bind((listen, 0)).unwrap();
            let server = listener.local_addr().unwrap();
            let (peers, client) = (Peers::of(server), TcpStream::connect((call, server.port())).unwrap());
            let (accepted, caller) = listener.accept().unwrap();
            assert_eq!(peers.at(caller, server), Peer::Owner, "{call}");
            client.shutdown(Shutdown::Write).unwrap();
            assert_eq!(peers.at(caller, server), Peer::Owner, "{call} still waits for its answer");
            drop(client);
            assert_eq!(peers.at(caller, server), Peer::Stranger, "{call} has closed");
            drop(accepted);
            assert_eq!(peers.at(caller, server), Peer::Stranger, "{call} is in TIME_WAIT");
        }
    }

    #[test]
    fn a_listener_on_the_callers_port_does_not_stand_in_for_it() {
        let [own, other] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let server = own.local_addr().unwrap();
        assert_eq!(Peers::of(server).at(other.local_addr().unwrap(), server), Peer::Stranger);
    }
}
