//! The two things that ureq's own connections cannot do: address a plain HTTP proxy without CONNECT, which many
//! proxies allow only to port 443, and use our TLS configuration, which joins two sets of root certificates.

use ureq::Error;
use ureq::unversioned::transport::{Buffers, ConnectionDetails, Connector, NextTimeout, Transport};

/// The last link of the chain that makes a connection.
#[derive(Debug)]
pub struct Layers {
    #[cfg(feature = "tls")]
    pub tls: Option<std::sync::Arc<rustls::ClientConfig>>,
    /// The collector's origin, if the connection is to a proxy that is to forward plain requests there.
    pub forward_to: Option<String>,
}

impl<In: Transport> Connector<In> for Layers {
    type Out = Box<dyn Transport>;

    #[cfg_attr(not(feature = "tls"), expect(unused_variables))]
    fn connect(&self, details: &ConnectionDetails, socket: Option<In>) -> Result<Option<Self::Out>, Error> {
        let Some(socket) = socket else { return Ok(None) };
        let mut connection: Box<dyn Transport> = Box::new(socket);
        #[cfg(feature = "tls")]
        if let Some(config) = self.tls.clone().filter(|_| details.needs_tls()) {
            connection = Box::new(encrypted::Encrypted::start(connection, config, details)?);
        }
        if let Some(origin) = self.forward_to.clone() {
            connection = Box::new(Forwarded { connection, origin, at_request_line: true });
        }
        Ok(Some(connection))
    }
}

/// Turns `POST /v1/traces` into `POST http://collector:4318/v1/traces`, the absolute form of RFC 9112, section 3.2.2.
#[derive(Debug)]
struct Forwarded {
    connection: Box<dyn Transport>,
    origin: String,
    at_request_line: bool,
}

impl Transport for Forwarded {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.connection.buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        if !std::mem::take(&mut self.at_request_line) {
            return self.connection.transmit_output(amount, timeout);
        }
        let output = self.buffers().output();
        let (room, mut head) = (output.len(), output[..amount].to_vec());
        let path_start = memchr::memchr(b'/', &head).unwrap_or(0);
        head = [&head[..path_start], self.origin.as_bytes(), &head[path_start..]].concat();
        for piece in head.chunks(room) {
            self.buffers().output()[..piece.len()].copy_from_slice(piece);
            self.connection.transmit_output(piece.len(), timeout)?;
        }
        Ok(())
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        // A request is written whole before its answer is read, so the next write begins another.
        self.at_request_line = true;
        self.connection.await_input(timeout)
    }

    fn is_open(&mut self) -> bool {
        self.connection.is_open()
    }

    fn is_tls(&self) -> bool {
        self.connection.is_tls()
    }
}

#[cfg(feature = "tls")]
mod encrypted {
    use super::{Buffers, ConnectionDetails, Error, NextTimeout, Transport};
    use rustls::pki_types::ServerName;
    use rustls::{ClientConfig, ClientConnection, Stream};
    use std::io::{self, Read, Write};
    use std::sync::Arc;
    use ureq::unversioned::transport::{LazyBuffers, TransportAdapter};

    pub struct Encrypted {
        session: ClientConnection,
        socket: TransportAdapter,
        plaintext: LazyBuffers,
    }

    impl Encrypted {
        /// The handshake happens on the first write.
        pub fn start(
            socket: Box<dyn Transport>,
            config: Arc<ClientConfig>,
            details: &ConnectionDetails,
        ) -> io::Result<Encrypted> {
            let host = details.uri.host().unwrap_or_default().trim_matches(['[', ']']);
            let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
            Ok(Encrypted {
                session: ClientConnection::new(config, name).map_err(io::Error::other)?,
                socket: TransportAdapter::new(socket, details.current_time.clone()),
                plaintext: LazyBuffers::new(details.config.input_buffer_size(), details.config.output_buffer_size()),
            })
        }
    }

    impl Transport for Encrypted {
        fn buffers(&mut self) -> &mut dyn Buffers {
            &mut self.plaintext
        }

        fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
            self.socket.set_timeout(timeout);
            let mut stream = Stream::new(&mut self.session, &mut self.socket);
            Ok(stream.write_all(&self.plaintext.output()[..amount])?)
        }

        fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
            self.socket.set_timeout(timeout);
            let length = Stream::new(&mut self.session, &mut self.socket).read(self.plaintext.input_append_buf())?;
            self.plaintext.input_appended(length);
            Ok(length > 0)
        }

        fn is_open(&mut self) -> bool {
            self.socket.get_mut().is_open()
        }

        fn is_tls(&self) -> bool {
            true
        }
    }

    impl std::fmt::Debug for Encrypted {
        fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            self.session.fmt(f)
        }
    }
}
