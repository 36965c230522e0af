import io

import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps
from playwright.sync_api import expect

from okulo_training.examples import read_examples
from okulo_vision.analyser import shared_analyser
from tests import images, pages
from tests.capture import inside
from tests.pages import as_file
from tests.services import chromium


def dark(level=16):
    return as_file(images.encode(images.retina().point(lambda value: value // level)))


def test_phone_and_server_agree_on_real_images(phone, embedded, shared_data):
    examine, agreed = inside.examiner(phone, embedded), []
    for source in ("aptos", "deepdrid", "idrid", "odir", "eyepacs"):
        examples = [each for each in read_examples(shared_data / source) if each.split == "val"]
        for example in examples[:: len(examples) // 20][:20]:
            verdict, upload = examine(example.path.read_bytes())
            server = shared_analyser().analyse_bytes(upload).summary()
            agreed.append((verdict["triage"], not verdict["fault"]) == (server["triage"], server["gradable"]))
    assert len(agreed) == 100
    assert sum(agreed) >= 98


def test_only_the_upright_field_leaves_the_phone_whatever_the_file(phone, embedded):
    examine, retina = inside.examiner(phone, embedded), images.retina(900)
    named = images.with_burned_name(retina, label=True)
    files = [images.with_metadata(named, orientation) for orientation in range(1, 9)]
    files += [
        images.encode(images.with_burned_name(images.padded(retina, colour))) for colour in ("black", "white", "grey")
    ]
    files += [images.encode(images.retina(size)) for size in (600, 4000)]
    files += [
        images.encode(retina.convert("CMYK")),
        images.encode(retina, progressive=True),
        images.encode(retina.convert("RGBA"), "PNG"),
    ]
    for number, file in enumerate(files):
        verdict, upload = examine(file)
        sent = Image.open(io.BytesIO(upload))
        assert (verdict["triage"], verdict["looks_like"]) == ("routine", "left"), number
        assert (images.NAME.encode() in upload, dict(sent.getexif())) == (False, {})
        # The name is in the top quarter. Lower down, a JPEG's own ringing can leave a bluish pixel on the rim.
        assert images.name_traces(images.pixels(upload)[: sent.height // 4]) == 0
        assert max(sent.size) <= 1600
        assert images.difference(sent.convert("RGB"), retina) < 6, number
    for plain in ("black", "white"):
        assert examine(images.encode(Image.new("RGB", (800, 600), plain)))[0]["triage"] == "retake"


def test_offline_a_poor_photograph_gets_its_reason_and_after_two_retakes_is_sent_anyway(phone, embedded):
    phone.context.set_offline(True)
    phone.reload()
    pages.unlock(phone)
    pages.register(phone, "Small pupils")
    pages.photograph(phone, "right", as_file(images.encode(ImageOps.mirror(images.retina()))))
    expect(pages.eye_card(phone, "right")).to_contain_text("Good photograph")
    for level in (16, 15):
        pages.photograph(phone, "left", dark(level))
        expect(pages.eye_card(phone, "left")).to_contain_text("Retake. The image is too dark")
    pages.photograph(phone, "left", dark(14))
    expect(pages.eye_card(phone, "left")).to_contain_text("That is enough tries")
    expect(phone.get_by_text("Provisional")).to_have_count(0)
    pages.finish(phone)
    phone.get_by_text("Saved on this phone").click()
    expect(phone.get_by_text("Provisional: no result")).to_be_visible()
    assert len(inside.waiting_images(phone, embedded)) == 4


def test_a_sick_eye_on_the_wrong_side_is_flagged_provisionally_and_can_be_moved(phone, shared_data):
    phone.context.set_offline(True)
    pages.register(phone, "Sick")
    pages.choose(phone, "right", shared_data / "captures" / "test_IDRiD_001.jpg")
    phone.get_by_role("button", name="Move to: Left eye").click()
    expect(pages.eye_card(phone, "left")).to_contain_text("Good photograph")
    expect(phone.get_by_text("Provisional: signs that may threaten sight")).to_be_visible()
    phone.get_by_role("button", name="Finish visit").click()
    expect(phone.get_by_role("alert")).to_contain_text("Right eye: add a photograph, or say why")


def test_a_bad_file_gets_its_reason_on_the_spot(phone, shared_data):
    pages.register(phone, "Bad files")
    for content, reason in [
        (b"", "empty"),
        (images.encode(images.retina(), "PDF"), "PDF"),
        (images.encode(images.retina())[:20_000], "cut short"),
        (b"hello", "not a readable image"),
        (images.encode(images.retina(), "PNG")[:90_000], "cut short"),
    ]:
        pages.choose(phone, "left", as_file(content))
        expect(phone.get_by_role("alert")).to_contain_text(reason, timeout=10_000)
    pages.choose(phone, "left", next((shared_data / "not-fundus").glob("*.jpg")))
    expect(phone.get_by_role("dialog")).to_contain_text("No retina shows")
    expect(phone.get_by_role("dialog").locator(".primary")).to_have_text("Discard")


def test_a_format_that_the_browser_cannot_show_is_still_sent(phone, shared_data):
    pages.register(phone, "Other formats")
    pages.choose(phone, "left", as_file(images.dicom(images.retina())))
    expect(phone.get_by_role("dialog")).to_contain_text("can't show this kind of file")
    pages.keep(phone)
    pages.photograph(phone, "right", as_file((shared_data / "not-fundus" / "samplefilehub.heif").read_bytes()))
    expect(pages.eye_card(phone, "left")).to_contain_text("Good photograph")
    expect(pages.eye_card(phone, "right")).to_contain_text("No retina shows")


def through_a_lens(blur, at):
    """A small, upside-down retina in a black rim, before a face, with a name in view."""
    frame = Image.new("RGB", (1280, 960), (150, 105, 80))
    ImageDraw.Draw(frame).ellipse((at[0] - 50, at[1] - 50, at[0] + 470, at[1] + 470), (12, 12, 12))
    disc = Image.new("L", (420, 420))
    ImageDraw.Draw(disc).ellipse((4, 4, 416, 416), 255)
    frame.paste(images.retina(420).rotate(180).filter(ImageFilter.GaussianBlur(blur)), at, disc)
    return images.encode(images.with_burned_name(frame))


RECORD = """async () => {
  const camera = await navigator.mediaDevices.getUserMedia({ video: { width: 1280 } });
  const recorder = new MediaRecorder(camera, { videoBitsPerSecond: 2e7 });
  recorder.start();
  setTimeout(() => recorder.stop(), 2500);
  const { data } = await new Promise((resolve) => { recorder.ondataavailable = resolve; });
  return Array.from(await data.bytes());
}"""


@pytest.fixture
def camera_phone(playwright, embedded, tmp_path):
    def open_with(frames):
        (tmp_path / "camera.mjpeg").write_bytes(b"".join(frames))
        fakes = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
        launched.append(
            playwright.chromium.launch(**chromium(*fakes, f"--use-file-for-fake-video-capture={tmp_path}/camera.mjpeg"))
        )
        phone = pages.open_phone(launched[0].new_page(**pages.PHONE), embedded)
        phone.context.set_offline(True)
        return phone

    launched = []
    yield open_with
    launched[0].close()


def test_the_live_camera_takes_a_photograph(camera_phone, embedded):
    phone = camera_phone([images.encode(ImageOps.pad(images.retina(960), (1280, 960)))])
    pages.register(phone, "Live")
    pages.eye_card(phone, "left").get_by_role("button", name="Camera").click()
    phone.get_by_role("button", name="Take photograph").click()
    pages.keep(phone)
    expect(pages.eye_card(phone, "left")).to_contain_text("Good photograph")
    assert images.difference(images.pixels(*inside.waiting_images(phone, embedded)), images.retina()) < 8


def test_a_lens_adapters_video_gives_its_best_frame_cut_out_and_turned(camera_phone, embedded):
    phone = camera_phone(
        [through_a_lens(5, (300, 200))] * 7 + [through_a_lens(0, (520, 330))] * 16 + [through_a_lens(3, (600, 400))] * 8
    )
    phone.get_by_role("link", name="Settings").click()
    phone.get_by_label("20 D lens").check()
    phone.get_by_role("button", name="Save").click()
    pages.register(phone, "Lens")
    pages.eye_card(phone, "left").get_by_role("button", name="Camera").click()
    phone.get_by_role("button", name="Take a short video").click()
    expect(phone.get_by_role("dialog")).to_contain_text("Good photograph")
    pages.keep(phone)
    pages.photograph(phone, "left", as_file(bytes(phone.evaluate(RECORD)), "eye.webm", "video/webm"))

    sent = inside.waiting_images(phone, embedded)
    assert len(sent) == 2
    for upload in sent:
        assert 370 < len(images.pixels(upload)) < 425
        assert images.difference(images.pixels(upload), images.retina()) < 16
        summary = shared_analyser().analyse_bytes(upload).summary()
        assert (summary["gradable"], summary["looks_like"]) == (True, "left")


# The first vision worker never answers, and the app's half minute of patience is cut short.
STALL_ONCE = """const post = Worker.prototype.postMessage;
Worker.prototype.postMessage = function (message, moved) {
  window.loads = [...(window.loads ?? []), ...(message.name === "load" ? [message.given[4]] : [])];
  if (loads.length > 1) post.call(this, message, moved);
  else window.giveUp();
};
const later = setTimeout;
window.setTimeout = (work, delay, ...given) => {
  if (delay === 30000) window.giveUp = () => later(work);
  return later(work, delay, ...given);
};"""


def test_models_that_never_start_are_started_again_on_one_thread(open_page, embedded):
    phone = open_page(**pages.PHONE)
    phone.add_init_script(STALL_ONCE)
    pages.open_phone(phone, embedded)
    assert phone.evaluate("loads") == [False, True]
