//! Serves the pages over HTTP.

use std::{convert::Infallible, time::Duration};

use futures_util::{StreamExt, stream};
use hyper::{Response, header, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};

use super::Pages;
use crate::{
    error::{Error, Result},
    settings,
};

/// These bound the memory and the database connections that clients can tie up.
const MOST_CLIENTS: usize = 8;
const CLIENT_TIME: Duration = Duration::from_secs(10);

/// `None` if metrics are off.
pub async fn listen(settings: &settings::Metrics) -> Result<Option<TcpListener>> {
    let Ok(port @ 1..) = u16::try_from(settings.port.0) else {
        return Ok(None);
    };
    let address = std::net::SocketAddr::new(settings.address, port);
    let listener = TcpListener::bind(address).await.map_err(|error| {
        Error::Config(format!(
            "cannot serve metrics at {address}: {error}; change metrics.port or metrics.address"
        ))
    })?;
    tracing::info!("metrics are at http://{address}/metrics");
    Ok(Some(listener))
}

/// Never returns.
pub async fn answer(pages: &Pages<'_>, listener: Option<&TcpListener>) {
    let Some(listener) = listener else {
        return std::future::pending().await;
    };
    stream::repeat(listener)
        .then(TcpListener::accept)
        .for_each_concurrent(MOST_CLIENTS, async |accepted| match accepted {
            Ok((client, _)) => converse(pages, client).await,
            Err(_) => tokio::time::sleep(Duration::from_secs(1)).await,
        })
        .await;
}

async fn converse(pages: &Pages<'_>, client: TcpStream) {
    let service = service_fn(|request| async move {
        let (status, body) = pages.get(request.uri().path()).await;
        let mut response = Response::new(body);
        *response.status_mut() = status;
        let format = header::HeaderValue::from_static(prometheus::TEXT_FORMAT);
        response.headers_mut().insert(header::CONTENT_TYPE, format);
        Ok::<_, Infallible>(response)
    });
    let exchange = http1::Builder::new()
        .keep_alive(false)
        .half_close(true)
        .serve_connection(TokioIo::new(client), service);
    let _ = tokio::time::timeout(CLIENT_TIME, exchange).await;
}
