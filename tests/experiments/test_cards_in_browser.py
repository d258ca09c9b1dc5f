"""The card game in a browser: typing, small screens, and its way to the analysis."""

import numpy as np
import pytest
from browsing import (
    above,
    consent,
    guess,
    hidden_parts,
    link,
    press,
    sees,
    stored,
    until,
    wait_until_stored,
)
from scripted import QuickServer, exported, new_study, stored_answers
from stand_ins import on_screen_keyboard

#: A page script. The pause of 7 s after an answer lasts until the test calls ``release``.
HELD = """{
  const wait = setTimeout;
  setTimeout = (then, ms) => (ms === 7000 ? (window.release = then) : wait(then, ms));
}"""


def cards(folder, training, test, pause=0):
    lengths = {"training_trials": training, "test_trials": test}
    return new_study(
        folder, "cards", design=lengths | {"answer_time": pause, "feedback_time": pause}
    )


def start(page):
    consent(page)
    for screen in ("How to play", "Round 1 of 3"):
        sees(page, screen)
        press(page, "Continue")
    return page


def paused(page):
    page.wait_for_function("() => Boolean(window.release)")


def release(page):
    paused(page)
    page.evaluate("() => { const go = release; release = null; go(); }")


def test_the_card_game_goes_from_link_to_analysis(visit, run, folder, tmp_path):
    seen = []
    with QuickServer(cards(folder, 1, 30)) as server:
        page = visit(link(server))
        consent(page)
        sees(page, "Rounds to play: 3")
        press(page, "Continue")
        for _ in range(3):
            for opening, length in [("begins with practice", 1), ("Now the game begins", 30)]:
                sees(page, opening)
                assert page.get_by_role("meter").count() == 2
                press(page, "Continue")
                seen += [guess(page, number + 1) for number in range(length)]
        sees(page, "C0DE")

    own, _ = exported(run, folder)
    assert own["outcome"].tolist() == [card for card, _ in seen]
    assert own["response"].tolist() == [above(card) for card, _ in seen]
    before_the_last = own[own["block"] == "3"].iloc[:-1]
    errors = before_the_last[["response", "weak", "strong"]].sub(before_the_last["source"], axis=0)
    np.testing.assert_allclose(np.array(seen[-1][1], float), errors.abs().mean(), atol=0.0501)
    status, printed = run(
        "analyze", "inference", tmp_path / "data", "--response-made", "after", "--fastest", 0,
        "--out", tmp_path / "analysis",
    )  # fmt: skip
    assert status == 0, printed
    assert "Read 93 rows, and used 90 trials from 1 participant" in printed


def test_cards_wait_for_the_server_and_resume_with_the_same_card_and_deck(visit, folder):
    with QuickServer(cards(folder, 0, 3)) as server:
        page = start(visit(link(server)))
        until(page, ".board:has(button:not([aria-disabled]))", "Card 1 of")
        for refused in ["", "5001", "2.5"]:
            page.fill("input", refused)
            page.keyboard.press("Enter")
        page.fill("input", "")
        page.route("**/api/answers", lambda route: route.fulfill(status=502, body="Bad Gateway"))
        first, _ = guess(page, 1)
        sees(page, "Contacting the server")
        assert stored_answers(folder) == {}
        page.unroute("**/api/answers")
        until(page, ".board", "Card 2 of")
        second, scores = int(page.inner_text(".card")), page.locator("output").all_inner_texts()
        page.reload()
        for screen in ("Welcome back", "How to play"):
            sees(page, screen)
            press(page, "Continue")
        assert "new deck" not in sees(page, "carries on from where you stopped")
        press(page, "Continue")
        assert guess(page, 2) == (second, scores)
        sees(page, "Card 3 of")
    assert stored(folder, "response") == [above(first), above(second)]
    assert stored(folder, "resumed") == [False, True]


def test_digits_typed_before_the_card_are_kept_and_enter_waits_for_it(visit, folder):
    with QuickServer(cards(folder, 0, 3, pause=7)) as server:
        page = start(visit(link(server), script=HELD))
        guess(page, 1)
        paused(page)
        page.keyboard.type("2\n")
        release(page)
        until(page, ".board:has(button:not([aria-disabled]))", "Card 2 of")
        page.keyboard.type("500\n")
        wait_until_stored(page, folder, 2)
    assert stored(folder, "response")[1:] == [2500]
    assert stored(folder, "early_presses") == [0, 1]


def test_a_quick_typist_loses_no_digit_at_the_usual_pace(visit, folder):
    new_study(folder, "cards", design={"training_trials": 0})
    with QuickServer(folder) as server:
        page = start(visit(link(server)))
        guess(page, 1)
        for card in (2, 3):
            page.wait_for_timeout(250)
            page.keyboard.type("2500", delay=150)
            until(page, ".board:has(button:not([aria-disabled]))", f"Card {card} of")
            page.keyboard.press("Enter")
        wait_until_stored(page, folder, 3)
    assert stored(folder, "response")[1:] == [2500, 2500]


@pytest.mark.parametrize(
    ("size", "keyboard"),
    [
        *(((844, 340), 0), ((667, 331), 0), ((320, 454), 0)),
        *(((390, 664), 300), ((320, 454), 253), ((844, 340), 200)),
    ],
    ids=str,
)
def test_the_whole_board_is_in_view_and_the_box_keeps_the_focus(visit, folder, size, keyboard):
    board = [".card", "input", "form button", ".tube", ".caption"]
    with QuickServer(cards(folder, 2, 2, pause=7)) as server:
        page = start(visit(link(server), size=size, script=HELD + on_screen_keyboard(keyboard)))
        for block, feedback in enumerate([".feedback p", "output"]):
            closings = page.evaluate("keyboardClosings")
            for card in (1, 2):
                until(page, ".board:has(button:not([aria-disabled]))", f"ard {card} of")
                assert page.evaluate("visualViewport.height") == size[1] - keyboard
                assert hidden_parts(page, board) == []
                page.keyboard.type("2500")
                press(page, "Guess")
                paused(page)
                assert hidden_parts(page, [feedback, "input:focus"]) == []
                assert page.evaluate("keyboardClosings") == closings
                release(page)
            if block == 0:
                press(page, "Continue")


def test_instructions_outlast_a_double_click_and_continue_has_the_focus(visit, folder):
    # The pause before buttons wake lasts until the test ends it.
    held = """{
      const wait = setTimeout;
      setTimeout = (then, ms) => (ms === 500 ? void (window.wake = then) : wait(then, ms));
    }"""
    with QuickServer(cards(folder, 0, 1)) as server:
        page = visit(link(server), script=held, brisk=False)
        sees(page, "I agree")
        page.evaluate("wake()")
        press(page, "I agree")
        sees(page, "How to play")
        page.evaluate("wake()")
        page.dblclick("button")
        text = sees(page, "Round 1 of 3")
        assert ("practice" in text, "no longer" in text) == (False, False)

        page.keyboard.press("Enter")  # a second press, and a second click, come too soon
        page.locator("button").click(force=True)
        page.evaluate("wake()")
        page.dispatch_event("button", "click", {"detail": 2})  # the end of a slow double click
        until(page, ".sheet", "Round 1 of 3")
        assert page.locator(".board").count() == 0
        page.keyboard.press("Enter")
        sees(page, "Card 1 of 1")


def test_buttons_wake_only_half_a_second_after_the_last_key(visit, folder):
    with QuickServer(cards(folder, 0, 1)) as server:
        page = visit(link(server), brisk=False)
        sees(page, "I agree")
        quiet_for = page.evaluate(
            """async () => {
              const { calm, sleep } = await import("./web/timing.js");
              let last = performance.now(), woke;
              const waking = calm().then(() => (woke = performance.now()));
              for (let key = 0; key < 4; key++) {
                await sleep(0.1);
                if (woke) break;
                last = performance.now();
                dispatchEvent(new KeyboardEvent("keydown"));
              }
              return (await waking) - last;
            }"""
        )
    assert quiet_for >= 490  # milliseconds, on a clock that browsers blur
