//! TLS for both ends, from PEM files.

use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{CertificateError, ClientConfig, RootCertStore, ServerConfig};
use tokio_rustls::{TlsAcceptor, TlsConnector};

#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but is small and quick to build"
)]
fn provider() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

fn read_pem(path: &Path) -> Result<String, String> {
    let text = fs::read_to_string(path)
        .map_err(|cause| format!("{} cannot be read as PEM: {cause}", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').into())
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let found: Result<Vec<_>, _> =
        CertificateDer::pem_slice_iter(read_pem(path)?.as_bytes()).collect();
    (found.ok().filter(|found| !found.is_empty()))
        .ok_or_else(|| format!("{} holds no PEM certificate", path.display()))
}

/// Trusts the certificates in `authority` alone, or else the system's.
pub(super) fn connector(authority: Option<&Path>) -> Result<TlsConnector, String> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(match authority {
        Some(path) => certificates(path)?,
        None => rustls_native_certs::load_native_certs().certs,
    });
    let config = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .map_err(|cause| cause.to_string())?
        .with_root_certificates(roots)
        .with_no_client_auth();
    Ok(Arc::new(config).into())
}

pub fn acceptor(chain: &Path, key: &Path) -> Result<TlsAcceptor, String> {
    let (chain_name, key_name) = (chain.display(), key.display());
    let secret = PrivateKeyDer::from_pem_slice(read_pem(key)?.as_bytes())
        .map_err(|_| format!("{key_name} holds no unencrypted PEM private key"))?;
    let config = ServerConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .map_err(|cause| cause.to_string())?
        .with_no_client_auth()
        .with_single_cert(certificates(chain)?, secret)
        .map_err(|cause| format!("{key_name} is not a usable key for {chain_name}: {cause}"))?;
    Ok(Arc::new(config).into())
}

/// What a person can do about a failed handshake.
pub(super) fn remedy(error: &io::Error) -> &'static str {
    use CertificateError::*;
    match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(cause)) => match cause {
            UnknownIssuer | BadSignature => {
                "name the authority that signed its certificate with `--controller-ca`"
            }
            NotValidForName | NotValidForNameContext { .. } => {
                "use a name that its certificate lists, or issue one for this name"
            }
            Expired | ExpiredContext { .. } | NotValidYet | NotValidYetContext { .. } => {
                "renew its certificate, or correct this machine's clock"
            }
            _ => {
                "give it a certificate that is meant for a server, and is not marked as an authority (CA:FALSE)"
            }
        },
        _ => "check that the port speaks TLS 1.2 or later",
    }
}
