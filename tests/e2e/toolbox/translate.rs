//! `translate`.

use serde_json::{Value, json};
use toolyard::{Grant, Secret};

use super::{Toolbox, env};
use crate::net::server::{Reply, Server};

async fn mymemory(server: &Server) -> Toolbox {
    let settings =
        [env("TRANSLATE_URL", server.url("/get")), env("TRANSLATE_EMAIL", "a+b@example.com")];
    Toolbox::research(server, settings).await
}

async fn libretranslate(server: &Server) -> Toolbox {
    let key = Secret::new("libre-key-77", server.host()).query("api_key");
    let grants = [
        env("TRANSLATE_PROVIDER", "libretranslate"),
        env("TRANSLATE_URL", server.url("/translate")),
        Grant::Secret("libretranslate".into(), key),
    ];
    Toolbox::research(server, grants).await
}

fn from_mymemory(text: &str, status: Value) -> Reply {
    let data = json!({ "translatedText": text, "detectedLanguage": "en" });
    Reply::json(json!({ "responseData": data, "responseStatus": status, "responseDetails": "" }))
}

fn to_german(text: &str) -> Value {
    json!({ "text": text, "target": "de" })
}

#[tokio::test]
async fn mymemory_gets_long_text_in_whole_sentences() {
    let server = Server::new(|request| {
        from_mymemory(&request.query("q").unwrap().to_uppercase(), 200.into())
    });
    let text = format!("  {}\n\n{}\n", "Tea & café is #1. ".repeat(40), "茶".repeat(200));
    let answer =
        mymemory(&server).await.json("translate", json!({ "text": text, "target": "PT_BR" })).await;
    assert_eq!(answer, json!({ "text": text.to_uppercase(), "source": "en", "preliminary": true }));

    let requests = server.requests();
    let sent = |name| requests.iter().map(move |request| request.query(name).unwrap());
    assert!(sent("q").all(|segment| segment.len() <= 500 && segment.ends_with(['.', '茶'])));
    assert_eq!(
        Vec::from_iter(sent("langpair")),
        ["autodetect|pt-BR", "en|pt-BR", "en|pt-BR", "en|pt-BR"]
    );
    assert!(sent("de").all(|email| email == "a+b@example.com"));
}

#[tokio::test]
async fn mymemorys_errors_are_not_taken_for_translations() {
    let quota = || from_mymemory("MYMEMORY WARNING: NEXT AVAILABLE IN 3 HOURS", 200.into());
    let server = Server::in_turn([
        from_mymemory("'XX' IS AN INVALID TARGET LANGUAGE", "403".into()),
        quota(),
        from_mymemory("Erster Teil.", 200.into()),
        quota().status(429),
    ]);
    let toolbox = mymemory(&server).await;
    toolbox.fails("translate", to_german("Tea"), &["INVALID TARGET"]).await;
    toolbox.fails("translate", to_german("Tea"), &["quota", "3 HOURS"]).await;
    toolbox.fails("translate", to_german(&"Tea. ".repeat(150)), &["quota", "Erster Teil."]).await;
}

#[tokio::test]
async fn libretranslate_gets_a_form_and_its_key_from_the_host() {
    let detected = json!({ "confidence": 90, "language": "fr" });
    let server = Server::always(Reply::json(
        json!({ "translatedText": "Tee", "detectedLanguage": detected }),
    ));
    let answer =
        libretranslate(&server).await.json("translate", to_german("thé &target=it\n")).await;
    assert_eq!(answer, json!({ "text": "Tee", "source": "fr", "preliminary": true }));

    let request = server.only_request();
    assert_eq!((&*request.method, &*request.target), ("POST", "/translate?api_key=libre-key-77"));
    let fields = ["q", "source", "target", "format"].map(|name| request.form(name).unwrap());
    assert_eq!(fields, ["thé &target=it\n", "auto", "de", "text"]);
}

#[tokio::test]
async fn libretranslates_errors_are_passed_on() {
    for (status, error, advice) in [
        (400, "xx is not supported", "400"),
        (403, "Invalid API key", "secrets.libretranslate"),
        (429, "Slowdown: 20 per 1 minute", "Try again later"),
        (500, "Cannot translate text", "500"),
    ] {
        let server = Server::always(Reply::json(json!({ "error": error })).status(status));
        libretranslate(&server).await.fails("translate", to_german("Tea"), &[error, advice]).await;
    }
}

#[tokio::test]
async fn a_translation_that_cannot_work_is_not_sent() {
    let server = Server::in_turn([]);
    let toolbox = mymemory(&server).await;
    toolbox.fails("translate", to_german(" "), &["no text"]).await;
    toolbox.fails("translate", to_german(&"a".repeat(5001)), &["5000 characters"]).await;
    for target in ["German", "de|fr", ""] {
        toolbox
            .fails("translate", json!({ "text": "Tea", "target": target }), &["language code"])
            .await;
    }
    assert!(server.requests().is_empty());
}
