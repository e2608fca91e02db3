#!/usr/bin/python3
"""Drives the pages that viewer.bats exported into the current folder, as a user would."""
import pathlib
import unittest

from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.support.ui import Select

FRAME_HEIGHT = 19


class Browser(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        options = webdriver.ChromeOptions()
        for flag in ["headless", "no-sandbox", "disable-gpu", "disable-dev-shm-usage"]:
            options.add_argument(f"--{flag}")
        options.add_argument("--window-size=1400,1000")
        options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
        cls.browser = webdriver.Chrome(service=Service("chromedriver"), options=options)
        cls.addClassCleanup(cls.browser.quit)

    def tearDown(self):
        self.assertEqual(self.browser.get_log("browser"), [])

    def open(self, name):
        self.browser.get(pathlib.Path(name).absolute().as_uri())

    def script(self, code, *arguments):
        return self.browser.execute_script(code, *arguments)

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def choose(self, menu, label):
        Select(self.find(menu)).select_by_visible_text(label)

    def point_at_frame(self, part, depth):
        """Moves the mouse to that part of the graph's width."""
        graph = self.find("#flame-canvas").rect
        actions = ActionChains(self.browser, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(
            graph["x"] + part * graph["width"], graph["y"] + (depth + 0.5) * FRAME_HEIGHT
        )
        return actions

    def settled(self, code, expected, *arguments):
        """The page draws after a key, not during it, so this waits for the expected value."""
        for _ in range(600):
            actual = self.script(code, *arguments)
            if actual == expected:
                return
            self.browser.execute_async_script("setTimeout(arguments[0], 20)")
        self.assertEqual(actual, expected)

    def assert_texts(self, selector, expected):
        """Each matching element's text, with one blank between its cells."""
        code = """return [...document.querySelectorAll(arguments[0])]
            .map(each => each.innerText.trim().replace(/\\s+/g, " "))"""
        self.settled(code, expected, selector)

    def assert_row(self, depth, expected):
        """The frames of one row of the graph, with their percentage of its width."""
        code = """const {rows, port} = app.flame;
            return (rows[arguments[0]] ?? []).map(box =>
                app.tree.data.functions[box.frame.func].name
                + " " + Math.round(100 * box.width / port.clientWidth))"""
        self.settled(code, expected, depth)

    def colour_at(self, part, depth):
        """The strongest of red, green and blue at the top edge of a frame."""
        code = """const canvas = document.getElementById("flame-canvas");
            const copy = new OffscreenCanvas(1, 1).getContext("2d");
            copy.drawImage(canvas, -Math.round(arguments[0] * canvas.width), -arguments[1]);
            return [...copy.getImageData(0, 0, 1, 1).data]"""
        *colour, opacity = self.script(code, part, depth * FRAME_HEIGHT + 1)
        return ["red", "green", "blue"][colour.index(max(colour))] if opacity else None


class Interaction(Browser):
    def setUp(self):
        self.open("kiln.html")

    def test_it_opens_with_the_graph_the_table_and_the_losses(self):
        self.assert_texts("#caveats li", ["12 samples lost (the kernel's ring was full)"])
        self.assert_texts("#selection", ["100 samples, 100 ms"])
        self.assert_row(1, ["kiln 75", "glaze 15", "oven 10"])
        self.assert_row(3, ["load 50", "fire 25", "paint 15"])
        self.assert_texts(
            "#function-rows .row:nth-child(-n+2)",
            ["45.00% 55.00% inflate libz.so", "20.00% 25.00% fire kiln"],
        )
        self.assertEqual(self.script("return performance.getEntriesByType('resource')"), [])

    def test_program_library_and_kernel_have_their_colours(self):
        colours = [self.colour_at(0.05, depth) for depth in range(3, 7)]
        self.assertEqual(colours, ["red", "green", "blue", None])

    def test_the_mouse_describes_a_frame_and_zooms_to_it(self):
        self.point_at_frame(0.6, 3).perform()
        self.assert_texts(
            "#tooltip", ["fire kiln Total 25.00% (25 samples, 25 ms) Self 0.00% (0 samples)"]
        )
        self.point_at_frame(0.6, 3).click().perform()
        self.assert_row(5, ["fire 80", "inflate 20"])
        self.point_at_frame(0.5, 0).click().perform()
        self.assert_row(5, ["page_fault 10", "fire 20", "inflate 5"])

    def test_the_keyboard_moves_and_zooms(self):
        self.find("#flame").send_keys(Keys.DOWN * 3, Keys.RIGHT, Keys.ENTER)
        self.assert_row(3, ["fire 100"])
        self.assert_texts("#chosen-name", ["fire kiln"])
        self.press(Keys.BACKSPACE)
        self.assert_row(3, ["load 67", "fire 33"])
        self.press(Keys.ESCAPE)
        self.assert_row(3, ["load 50", "fire 25", "paint 15"])

    def test_tab_reaches_every_part(self):
        reached = set()
        for _ in range(24):
            self.press(Keys.TAB)
            reached.add(self.script("return document.activeElement.id"))
        parts = "theme event process thread invert search timeline flame function-list focus source"
        self.assertLessEqual(set(parts.split()), reached)

    def test_a_search_counts_each_matching_sample_once(self):
        self.press("/", "FIRE")
        self.assert_texts("#matched", ["25.00% matched"])
        self.assert_texts("#function-rows .name", ["fire"])
        self.press(Keys.BACKSPACE * 4, "/fire|infl/")
        self.assert_texts("#matched", ["75.00% matched"])
        self.press(Keys.LEFT, "(")
        self.assert_texts("#matched", ["Not a regular expression"])

    def test_inverted_and_focused_graphs(self):
        self.press("i")
        self.assert_row(1, ["inflate 45", "fire 20", "paint 15", "heat 10", "page_fault 10"])
        self.press("f")
        self.assert_texts("#focused", ["Callers of inflate"])
        self.assert_row(1, ["load 91", "fire 9"])
        self.press("i")
        self.assert_row(1, ["page_fault 18"])
        self.press("0")
        self.assert_row(0, ["all 100"])

    def test_the_table_sorts_and_gives_callers_and_callees(self):
        self.find("#columns :nth-child(2) button").click()
        self.assert_texts("#function-rows .row:nth-child(-n+2) .name", ["main", "inflate"])
        self.find("#columns .name button").click()
        self.find("#function-list").send_keys(Keys.HOME)
        self.assert_texts("#chosen-name", ["fire kiln"])
        self.assert_texts("#callers .row", ["25.00% main", "25.00% fire"])
        self.assert_texts("#callees .row", ["25.00% fire", "5.00% inflate"])
        self.find("#callees .row:last-child").click()
        self.assert_texts("#callers .row", ["50.00% load", "5.00% fire"])

    def test_the_timeline_selects_a_range(self):
        timeline = self.find("#timeline")
        drag = ActionChains(self.browser, duration=0).move_to_element_with_offset(timeline, 20, 0)
        drag.click_and_hold().move_by_offset(timeline.rect["width"] // 6, 0).release().perform()
        self.assert_texts(
            "#selection", ["40 samples, 40 ms · from 5 s to 7 s · 40.00% of the recording"]
        )
        self.press(Keys.ESCAPE, Keys.RIGHT)
        self.assert_row(3, ["load 100"])
        timeline.send_keys(Keys.SHIFT, Keys.RIGHT)
        self.assert_texts("#selection b", ["50 samples, 50 ms"])

    def test_filters_by_process_thread_and_event(self):
        self.choose("#process", "kiln (10) 90.00%")
        self.assert_row(1, ["kiln 83", "glaze 17"])
        self.choose("#thread", "glaze (11) 16.67%")
        self.assert_row(3, ["paint 100"])
        self.choose("#event", "blocked")
        self.assert_texts("#selection", ["7 microseconds, 7 µs"])

    def test_light_and_dark(self):
        background = "return getComputedStyle(document.body).backgroundColor"
        self.settled(background, "rgb(255, 255, 255)")
        self.press("t")
        self.settled(background, "rgb(20, 23, 28)")


class Contents(Browser):
    def test_source_lines_of_an_inlined_function(self):
        self.open("real.html")
        self.press("/", "folded_in")
        self.assert_texts("#function-rows .name", ["folded_in"])
        self.press(Keys.ENTER)
        self.assert_texts(
            "#source .hottest .code",
            ['SPIN_MS(300); /* </script><script>document.title = "taken"</script> */'],
        )
        self.assert_texts("#callers .name", ["outer"])
        self.assert_texts("#legend li:last-child", ["inlined"])
        self.assertEqual(self.browser.title, "./layers – sonde")

    def test_a_difference(self):
        self.open("difference.html")
        self.assert_texts(
            "#function-rows .row:first-child", ["20.00% −60.00% 25.00% −55.00% fire kiln"]
        )
        self.assertEqual([self.colour_at(0.1, 3), self.colour_at(0.6, 3)], ["red", "blue"])
        self.choose("#compare", "amounts")
        self.assert_texts("#function-rows .row:first-child .less", ["−70.00%", "−67.50%"])
        self.choose("#widths", "before")
        self.assert_row(3, ["fire 80", "gone 10", "load 10"])

    def test_names_stay_text(self):
        self.open("odd.html")
        self.point_at_frame(0.99, 3).click().perform()
        self.point_at_frame(0.5, 1).perform()
        self.assert_texts("#title", ["</title><img src=x onerror=alert(1)>"])
        self.assert_texts("#chosen-name", ["</script><!--<script> =a,b"])
        self.assert_texts("#tooltip b", ["<i>;\\x0a\\xff"])
        self.assert_texts("img, i, s, u, #facts b", [])
        self.assert_texts(
            "#function-rows .row:nth-child(-n+5) .name",
            ["[u8; 4]", "=SUM(A1)", "cut \\xc3 \\xff Grüße", "\\x1b[31mred", "two\\x0alines"],
        )


class Size(Browser):
    def test_100000_stacks(self):
        self.open("large.html")
        self.assert_texts("#selection", ["100,000 samples"])
        for key in "", "i":
            self.press(key)
            self.assertLess(self.script("return app.flame.rows.flat().length"), 15000)
            self.assertLess(self.script("return document.querySelectorAll('*').length"), 3000)
        self.press("/", "/^f1$/")
        self.assert_texts("#matched", ["100.00% matched"])

    def test_a_stack_20000_deep(self):
        self.open("deep.html")
        self.assert_row(20001, ["f61 100"])
        self.press("i")
        self.assert_row(20001, ["kiln 100"])


if __name__ == "__main__":
    unittest.main()
