//! `view_image` and `capture_image`. No test uses a real camera: ffmpeg's test source stands in.

use std::io::Write as _;
use std::process::Command;

use serde_json::json;
use toolyard::{Answer, Content};

use super::Toolbox;
use crate::support::{Yard, assert_has};

const TEST_SOURCE: &str = "-loglevel error -f lavfi -i testsrc=size=320x240";

/// A PNG of one grey. With fewer `rows` than its height, it is broken.
fn png(width: u32, height: u32, rows: usize) -> Vec<u8> {
    let header = [&width.to_be_bytes()[..], &height.to_be_bytes(), &[8, 0, 0, 0, 0]].concat();
    let mut pixels = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    pixels.write_all(&[vec![0], vec![128; width as usize]].concat().repeat(rows)).unwrap();
    let mut file = b"\x89PNG\r\n\x1a\n".to_vec();
    for (kind, data) in [(b"IHDR", header), (b"IDAT", pixels.finish().unwrap()), (b"IEND", vec![])]
    {
        let (chunk, mut crc) = ([&kind[..], &data].concat(), flate2::Crc::new());
        crc.update(&chunk);
        file.extend(
            [&(data.len() as u32).to_be_bytes()[..], &chunk, &crc.sum().to_be_bytes()].concat(),
        );
    }
    file
}

fn image(answer: &Answer) -> (&[u8], &str) {
    let found = answer.content().iter().find_map(|content| match content {
        Content::Image { data, mime_type, .. } => Some((&data[..], &mime_type[..])),
        _ => None,
    });
    found.expect("an image")
}

impl Toolbox {
    async fn view(&self, path: &str) -> Answer {
        self.ok("view_image", json!({ "path": path })).await
    }

    fn run(&self, command: &str) -> String {
        let mut words = command.split_whitespace();
        let mut program = Command::new(words.next().unwrap());
        let output = program.args(words).current_dir(self.yard.path("")).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// What ffprobe makes of an answer's image: `codec,width,height`.
    fn probe(&self, answer: &Answer) -> String {
        self.yard.write("shown", image(answer).0);
        let fields = "-show_entries stream=codec_name,width,height -of csv=p=0";
        self.run(&format!("ffprobe -loglevel error {fields} shown")).trim().to_owned()
    }

    async fn with_camera(settings: &str) -> Self {
        let yard = Yard::new();
        yard.write("camera.toml", format!("[plugins.system]\n{settings}"));
        let config = yard.path("camera.toml");
        Self::open(yard, |builder| builder.config(config)).await
    }
}

#[tokio::test]
async fn a_small_image_is_passed_on_and_a_large_one_scaled_down() {
    let toolbox = Toolbox::new().await;
    toolbox.yard.write("Shot 1\u{202f}AM.jpg", png(40, 30, 30));
    assert_eq!(image(&toolbox.view("Shot 1 AM.jpg").await), (&png(40, 30, 30)[..], "image/png"));

    for (width, height, shown) in [(3136, 400, [1568_u32, 200]), (1, 9000, [1, 1568])] {
        toolbox.yard.write("large.png", png(width, height, height as usize));
        let answer = toolbox.view("large.png").await;
        assert_eq!(image(&answer).0[16..24], shown.map(u32::to_be_bytes).concat());
        assert_has(
            &answer.text(),
            &[&format!("{width}×{height} PNG, shown at {}×{}", shown[0], shown[1])],
        );
    }
}

#[tokio::test]
async fn what_a_model_could_not_take_is_refused() {
    let toolbox = Toolbox::new().await;
    for (name, content, cause) in [
        ("cut.png", png(40, 30, 10), "cannot be decoded"),
        ("vast.png", png(60_000, 60_000, 1), "too many pixels"),
        ("huge.png", png(15_000, 15_000, 1), "too many pixels"),
        ("drawing.svg", b"<svg/>".to_vec(), "not a PNG"),
        ("empty.png", vec![], "not a PNG"),
        (".env", png(4, 4, 4), "Refused"),
    ] {
        toolbox.yard.write(name, content);
        toolbox.fails("view_image", json!({ "path": name }), &[name, cause]).await;
    }
}

#[tokio::test]
#[ignore = "needs ffmpeg"]
async fn every_format_is_shown() {
    let toolbox = Toolbox::new().await;
    for (options, file, mime_type, probed) in [
        ("-frames:v 1", "a.jpg", "image/jpeg", "mjpeg,320,240"),
        ("-frames:v 1", "a.gif", "image/gif", "gif,320,240"),
        ("-frames:v 1 -c:v libwebp", "a.webp", "image/webp", "webp,320,240"),
        ("-frames:v 3", "moving.gif", "image/png", "png,320,240"),
        ("-frames:v 3 -c:v libwebp_anim", "moving.webp", "image/png", "png,320,240"),
        ("-frames:v 1 -s 2000x500", "b.jpg", "image/jpeg", "mjpeg,1568,392"),
        ("-frames:v 1 -s 2000x500 -c:v libwebp", "b.webp", "image/png", "png,1568,392"),
        ("-frames:v 1 -s 2000x500 -pix_fmt rgba64be", "b.png", "image/png", "png,1568,392"),
    ] {
        toolbox.run(&format!("ffmpeg {TEST_SOURCE} {options} {file}"));
        let answer = toolbox.view(file).await;
        assert_eq!((image(&answer).1, &*toolbox.probe(&answer)), (mime_type, probed), "{file}");
    }
}

#[tokio::test]
#[ignore = "needs ffmpeg"]
async fn an_image_that_does_not_compress_still_fits_a_megabyte() {
    let toolbox = Toolbox::new().await;
    toolbox.run(&format!(
        "ffmpeg {TEST_SOURCE} -frames:v 1 -vf scale=1500:1500,noise=alls=100 noise.png"
    ));
    let answer = toolbox.view("noise.png").await;
    assert!(toolbox.probe(&answer).starts_with("mjpeg,"));
    assert!(answer.to_mcp().to_string().len() < 1_000_000);
}

#[tokio::test]
#[ignore = "needs ffmpeg"]
async fn a_jpeg_that_is_cut_short_is_sent_as_a_whole_one() {
    let toolbox = Toolbox::new().await;
    toolbox.run(&format!("ffmpeg {TEST_SOURCE} -frames:v 1 whole.jpg"));
    let whole = std::fs::read(toolbox.yard.path("whole.jpg")).unwrap();
    toolbox.yard.write("cut.jpg", &whole[..whole.len() / 2]);
    assert!(image(&toolbox.view("cut.jpg").await).0.ends_with(b"\xff\xd9"));
}

#[tokio::test]
#[ignore = "needs ffmpeg"]
async fn a_photo_is_turned_upright() {
    let toolbox = Toolbox::new().await;
    toolbox.run(&format!("ffmpeg {TEST_SOURCE} -frames:v 1 flat.jpg"));
    let flat = std::fs::read(toolbox.yard.path("flat.jpg")).unwrap();
    // An Exif segment with one entry: orientation 6, a quarter turn.
    let exif =
        b"\xff\xe1\0\x22Exif\0\0MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    toolbox.yard.write("turned.jpg", [&flat[..2], exif, &flat[2..]].concat());
    assert_eq!(toolbox.probe(&toolbox.view("turned.jpg").await), "mjpeg,240,320");
}

#[tokio::test]
#[ignore = "needs ffmpeg"]
async fn the_camera_command_runs_only_with_the_grant() {
    for output in ["-f mjpeg -", "{output}"] {
        let command = format!("camera_command = \"ffmpeg {TEST_SOURCE} -frames:v 1 {output}\"");
        let refused = Toolbox::with_camera(&command).await;
        refused.fails("capture_image", json!({}), &["`camera` for `system`"]).await;

        let granted = Toolbox::with_camera(&format!("camera = true\n{command}")).await;
        assert_eq!(granted.probe(&granted.ok("capture_image", json!({})).await), "mjpeg,320,240");
    }
}

/// Runs the default command's options through ffmpeg, with the test source in place of the device.
#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs ffmpeg"]
fn the_default_camera_command_is_ffmpeg() {
    let yard = Yard::new();
    let path = std::env::var("PATH").unwrap();
    let script = format!(
        "#!/bin/sh\ntest \"$3 $4 $5\" = '-f v4l2 -i' && shift 6 && PATH='{path}' exec ffmpeg {TEST_SOURCE} \"$@\""
    );
    yard.write("script", script);
    // Another process makes the copy: a file that this one has had open for writing may not run.
    let install =
        Command::new("install").args(["script", "ffmpeg"]).current_dir(yard.path("")).status();
    assert!(install.unwrap().success());
    let arguments =
        ["call", "capture_image", "--preliminary", "--grant", "system:camera", "--json"];
    let output = yard.command().env("PATH", yard.path("")).args(arguments).output().unwrap();
    assert_has(&String::from_utf8_lossy(&output.stdout), &["image/jpeg", "320×240 JPEG"]);
}

#[cfg(unix)]
#[tokio::test]
async fn a_camera_command_that_fails_says_how() {
    for (command, cause) in [
        ("'toolyard-no-such-program'", "`camera_command`"),
        ("'sh', '-c', 'echo no device >&2; exit 3'", "no device"),
        ("'true'", "made no picture"),
        ("'echo', 'words'", "not a PNG"),
        ("'head', '-c', '70000000', '/dev/zero'", "64 MiB"),
    ] {
        let toolbox =
            Toolbox::with_camera(&format!("camera = true\ncamera_command = [{command}]")).await;
        toolbox.fails("capture_image", json!({}), &[cause]).await;
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_camera_command_that_hangs_is_killed_with_its_call() {
    use tokio::io::AsyncReadExt as _;

    // The command holds a pipe open, which closes when it dies.
    let scratch = tempfile::tempdir().unwrap();
    let pipe = scratch.path().join("pipe");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let command = format!("['sh', '-c', 'exec sleep 600 3> \"$0\"', {pipe:?}]");
    let toolbox = Toolbox::with_camera(&format!("camera = true\ncamera_command = {command}")).await;
    let mut held = tokio::select! {
        answer = toolbox.host.call("capture_image", json!({})) => panic!("{answer:?}"),
        held = tokio::fs::File::open(&pipe) => held.unwrap(),
    };
    let closed =
        tokio::time::timeout(std::time::Duration::from_secs(60), held.read(&mut [0])).await;
    assert_eq!(closed.unwrap().unwrap(), 0);
}
