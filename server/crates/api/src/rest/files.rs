//! `/files`

use axum::{
    Json,
    body::Body,
    extract::{Path, Query},
    http::{HeaderMap, StatusCode, header},
    response::IntoResponse,
};
use countersign_backend::Backend;
use countersign_connectors::memory_budget::Spool;
use countersign_core::{AttachedFile, FileId};
use countersign_store::FileSource;
use futures_util::stream;
use serde::Deserialize;
use tokio::io::AsyncReadExt;
use utoipa::IntoParams;

use super::Accepted;
use crate::{Asker, body, guard::header_text, problem::Reply};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Named {
    /// The name that recipients see.
    #[serde(default)]
    name: String,
}

/// Upload a file for a draft's `attachments`
///
/// The body is the file, with its own content type. One that no draft names within a week is deleted.
#[utoipa::path(post, path = "/files", operation_id = "upload_file", params(Named), tag = "files",
    request_body(content = String, content_type = "application/octet-stream"),
    responses((status = 201, body = AttachedFile), (status = 413, description = "Over 35 MB")))]
pub(super) async fn upload(
    Asker { backend, actor }: Asker,
    Query(Named { name }): Query<Named>,
    headers: HeaderMap,
    file: Body,
) -> Accepted<AttachedFile> {
    let upload = backend.files.begin_upload(
        &actor,
        &name,
        header_text(&headers, "content-type").unwrap_or_default(),
    )?;
    let upload = body::read_file(&headers, file, upload).await?;
    Ok((StatusCode::CREATED, Json(backend.files.finish_upload(&actor, upload).await?)))
}

/// Download a file
#[utoipa::path(get, path = "/files/{id}", operation_id = "get_file", tag = "files",
    responses((status = 200, body = String, content_type = "application/octet-stream")))]
pub(super) async fn download(
    Asker { backend, actor }: Asker,
    Path(id): Path<FileId>,
) -> Reply<impl IntoResponse> {
    let stored = backend.files.find(&actor, id).await?;
    Ok(as_download(&stored.file.name, streamed(backend.files.spooled(&stored.source).await?).await?))
}

/// A small PNG of a file that is a picture
#[utoipa::path(get, path = "/files/{id}/preview", operation_id = "get_file_preview", tag = "files",
    responses((status = 200, body = String, content_type = "image/png"), (status = 422, description = "Not a picture")))]
pub(super) async fn preview(
    Asker { backend, actor }: Asker,
    Path(id): Path<FileId>,
) -> Reply<impl IntoResponse> {
    as_preview(&backend, &backend.files.find(&actor, id).await?.source).await
}

pub(super) async fn as_preview(backend: &Backend, source: &FileSource) -> Reply<impl IntoResponse + use<>> {
    Ok(([(header::CONTENT_TYPE, "image/png")], backend.files.preview(source).await?))
}

pub(super) async fn streamed(spool: Spool<'_>) -> Reply<Body> {
    let pieces =
        stream::try_unfold(spool.into_reader().await.map_err(body::unspooled)?, async |mut reader| {
            let mut piece = Vec::with_capacity(256 * 1024);
            let length = reader.read_buf(&mut piece).await?;
            Ok::<_, std::io::Error>((length > 0).then_some((piece, reader)))
        });
    Ok(Body::from_stream(pieces))
}

/// A file that a browser saves and never shows, whatever its sender says that it is.
pub(super) fn as_download(name: &str, contents: Body) -> impl IntoResponse + use<> {
    let name: String =
        url::form_urlencoded::byte_serialize(name.replace(['/', '\\', '*'], "_").as_bytes()).collect();
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".to_owned()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename*=UTF-8''{}", name.replace('+', "%20"))),
        (header::CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'".to_owned()),
    ];
    (headers, contents)
}
