"""From the first screen to a stall, and into its place in time."""

from planted import server_with_stalls
from terminal import ScreenCase, on_every_terminal

TABS = "1 Flat.*9 Info"


class InOrder(ScreenCase):
    def setUp(self):
        super().setUp()
        self.file = self.write("server.txt", server_with_stalls())

    def slowest(self):
        return self.open(self.file).expect_and("look_up").press("8").expect_and("rehash")

    @on_every_terminal
    def test_two_keys_lead_to_the_stall_in_the_timeline(self, open_):
        screen = open_(self.file).expect_and("look_up", TABS, "8 Slowest").press("8")
        screen.expect_and(r"^▌ +~0\.20 s.* rehash", r"~0\.10 s.* expire", TABS).press("Enter")
        screen.expect_and("5 Timeline", TABS, r"19\.9\d+-20\.2\d+ s", r"rehash +~0\.20 s")
        screen.press("Backspace").expect_and(r"^▌ +~0\.20 s", absent=r"19\.9\d+-")

    def test_zooming_and_panning(self):
        screen = self.slowest().press("Enter").expect_and(r"19\.94-20\.24 s")
        screen.press("+").expect_and(r"20\.0[12]-20\.1[67] s")
        screen.press("-").expect_and(r"19\.94-20\.24 s")
        screen.press(">").expect_and(r"20\.0[12]-20\.3[12] s")
        screen.wheel_down().expect_and(r"19\.9\d-20\.5\d s")

    def test_a_short_stall_shows_in_the_whole_run(self):
        screen = self.open(self.file).expect_and("look_up").press("5").expect_and("5 timeline")
        lane = screen.press("5").expect(r"^▌(\S+) server", "! stall")[1]
        places = [place / len(lane) * 30 for place, cell in enumerate(lane) if cell == "!"]
        self.assertEqual({round(place / 5) * 5 for place in places}, {5, 20})
        screen.press("PgDn").expect_and(r"^▌.* worker", "pack")
        screen.press("5").expect_and("5 Flame")

    def test_the_slow_ones_alone_and_against_the_others(self):
        screen = self.slowest().press("f")
        screen.expect_and(r"^▌.* 66\.7%.*rehash", r"33\.3%.*expire", absent="look_up")
        screen.press("d").expect_and("Before", r"\+0\.20.*rehash", r"-0\.1[78].*look_up")
        screen.press("u").expect_and(r"look_up", absent="Before")

    def test_a_functions_calls(self):
        screen = self.slowest().press("a")
        screen.expect_and(r"1 call seen: median ~0.20 s.*\n +Took", absent="expire")
        screen.press("a").expect_and("expire")

    def test_the_key_leads_from_the_timeline_back_to_the_stalls(self):
        screen = self.slowest().press("Enter").expect_and("5 Timeline", r"rehash +~0\.20 s")
        screen.press("8").expect_and("Stalls: ", absent="The longest calls")

    def test_the_axis_always_gives_the_scale(self):
        screen = self.slowest().press("Enter").expect_and(r"19\.94-20\.24 s")
        for length in "0.15 s", "75.0 ms", "37.5 ms", "18.8 ms":
            screen.press("+").expect_and(f"{length}$", r"│[\d.]+ s ─+│[\d.]+ s")

    def test_the_header_adds_up_the_range_as_flat_does(self):
        screen = self.slowest().press("Enter").expect_and("5 Timeline", r"19\.94-20\.24 s")
        share = screen.expect(r"19\.94-20\.24 s +([\d.]+% of all)")[1]
        screen.press("1").expect_and("Self", r"0\.20 s.*rehash", share)
