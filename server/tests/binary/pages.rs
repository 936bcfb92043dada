//! The pages' guards and headers. What the pages do is tested in a browser, in `end2end/`.

use super::*;

#[tokio::test]
async fn pages_and_server_functions_refuse_strangers() {
    let site = Site::new(Engine::Sqlite).await;
    let server = site.serve();
    let (thread, draft) = drafted(&server.api).await;
    let (url, client) = (&server.api.url, http_client());
    for path in
        ["/", "/review", "/working", "/outbox", "/filtered", "/done", "/add", &format!("/review/{thread}")]
    {
        let page = client.get(format!("{url}{path}")).send().await.unwrap();
        assert!(
            page.status() == 303 && page.headers()["location"].to_str().unwrap().starts_with("/sign-in"),
            "{path}"
        );
    }
    for path in ["/ui/screen", "/ui/act", "/add", &format!("/review/{thread}")] {
        let posted =
            client.post(format!("{url}{path}")).header("origin", url).body(format!("do=send&about={draft}"));
        assert_eq!(posted.send().await.unwrap().status(), 401, "{path}");
    }
    for path in ["/setup?token=cs_guess", "/demo?token=cs_guess", "/demo"] {
        assert_eq!(client.get(format!("{url}{path}")).send().await.unwrap().status(), 401, "{path}");
    }
    assert_eq!(server.api.pending(&thread).await, [draft]);
}

#[tokio::test]
async fn a_client_that_sends_all_before_it_listens_hears_any_refusal() {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    let site = Site::new(Engine::Sqlite).await;
    let server = site.serve();
    // More than the sockets' buffers hold.
    let body = vec![b'x'; 20_000_000];
    for (path, status) in [("/healthz", "405"), ("/add", "401"), ("/sign-in", "403")] {
        let host = server.api.url.trim_start_matches("http://");
        let mut stream = tokio::net::TcpStream::connect(host).await.unwrap();
        let head = format!("POST {path} HTTP/1.1\r\nHost: {host}\r\nContent-Length: {}\r\n\r\n", body.len());
        stream.write_all(&[head.as_bytes(), &body].concat()).await.unwrap();
        let mut answer = [0; 12];
        stream.read_exact(&mut answer).await.unwrap();
        assert_eq!(String::from_utf8_lossy(&answer), format!("HTTP/1.1 {status}"), "{path}");
    }
}

#[tokio::test]
async fn the_first_admin_gets_a_guarded_cookie_that_other_sites_cannot_use() {
    let site = Site::new(Engine::Sqlite).await;
    let server = site.serve();
    let (url, client) = (&server.api.url, http_client());
    let account = "email=al@example.com&password=correct+horse+battery";
    let setup = format!("{}&name=Al&{account}", server.link.split_once('?').unwrap().1);
    let post = |path: &str, origin: &str, body: &str| {
        client.post(format!("{url}{path}")).header("origin", origin).body(body.to_owned())
    };
    assert_eq!(post("/setup", "https://example.net", &setup).send().await.unwrap().status(), 403);
    let made = post("/setup", url, &setup).send().await.unwrap();
    let cookie = made.headers()["set-cookie"].to_str().unwrap();
    assert!(cookie.contains("; HttpOnly; SameSite=Lax"));
    let cookie = cookie.split(';').next().unwrap();

    let page = client.get(url).header("cookie", cookie).send().await.unwrap();
    let policy = page.headers()["content-security-policy"].to_str().unwrap();
    assert!(
        page.status() == 200 && policy.starts_with("default-src 'none'") && !policy.contains("unsafe-inline")
    );
    for path in ["/ui/act", "/review", "/add", "/sign-out", "/sign-in"] {
        assert_eq!(
            post(path, "https://example.net", account)
                .header("cookie", cookie)
                .send()
                .await
                .unwrap()
                .status(),
            403,
            "{path}"
        );
    }
    let elsewhere = post("/sign-in", url, &format!("{account}&next=//example.net")).send().await.unwrap();
    assert_eq!(elsewhere.headers()["location"], "/review");
}

#[tokio::test]
async fn the_openapi_file_passes_a_validator() {
    let site = Site::new(Engine::Sqlite).await;
    let file = site.database.folder().join("openapi.json");
    std::fs::write(&file, site.serve().api.get("/openapi.json").await.to_string()).unwrap();
    let target = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    let checked = Command::new(target.join("python/bin/openapi-spec-validator"))
        .arg(file)
        .output()
        .expect("scripts/setup installs it");
    assert!(checked.status.success(), "{}", String::from_utf8_lossy(&checked.stdout));
}
