import math

import numpy as np
import pytest

from karst.core.air import clouds, haze, hours, solar, weather
from karst.core.air.haze import Ray
from karst.core.air.moods import MOODS
from karst.core.air.weather import Ground, Weather
from shading_reference import Arrays

COUNT = 300
LOW_SUN = (math.cos(0.15), 0.0, math.sin(0.15))


class InAir(Arrays):
    samples = 48

    def __init__(self, to_sun=(0.0, 0.6, 0.8), time=0.0, count=COUNT, **settings):
        super().__init__(np.zeros((count, 3)))
        self.values = weather.air_for(Weather(**settings), to_sun, Ground((0.1,) * 3, (0.0, 0.05, 0.1), 2.5))
        self.time = time

    def air(self, name):
        return np.tile(getattr(self.values, name), (len(self.normals), 1))

    def seconds(self):
        return self.time

    sharp = Arrays.flat

    def repeat(self, step, start):
        for _ in range(self.samples):
            start = step(start)
        return start

    def only_if(self, need, work, otherwise):
        return work()


def random_rays(seed, highest=3000, longest=20000):
    random = np.random.default_rng(seed)
    headings = random.normal(size=(COUNT, 3)) * (1, 1, 0.05)
    headings[:20, 2] = 0
    headings /= np.linalg.norm(headings, axis=1, keepdims=True)
    eyes = random.uniform((-9000, -9000, 0), (9000, 9000, highest), (COUNT, 3))
    return Ray(eyes, headings, random.uniform(1, longest, (COUNT, 1)))


def heights_along(ray):
    return ray.eye[:, 2:] + ray.heading[:, 2:] * ray.length * (np.arange(4000) + 0.5) / 4000


def straight(eye_height, heading, count=COUNT, length=haze.ENDLESS):
    places = np.random.default_rng(1).uniform(-30000, 30000, (count, 3)) * (1, 1, 0) + (0, 0, eye_height)
    return Ray(places, np.tile(heading, (count, 1)), np.full((count, 1), length))


def seen_clouds(m, ray):
    return clouds.clouds(m, ray, clouds.crossing(m, ray), 0.5)


@pytest.mark.parametrize(
    ("latitude", "day", "noon", "day_length"),
    [
        (0, 81, 90, 12),
        (51.5, 172, 61.9, 16.4),
        (51.5, 355, 15.1, 7.6),
        (-33.9, 355, 79.5, 14.3),
        (80, 172, 33.4, 24),
    ],
)
def test_the_sun_has_an_almanac_s_height_and_hours(latitude, day, noon, day_length):
    site = solar.Site(math.radians(latitude), day)
    assert math.degrees(solar.elevation_of(solar.towards_sun(site, 12))) == pytest.approx(noon, abs=0.5)
    assert 2 * solar.hours_from_noon(site, 0) == pytest.approx(day_length, abs=0.1)


def test_the_sun_rises_in_the_east_of_any_north_and_tells_its_hour():
    random = np.random.default_rng(0)
    for latitude, day, north, hour in random.uniform((-1.4, 1, -3, 0.1), (1.4, 365, 3, 23.9), (100, 4)):
        site = solar.Site(latitude, day, north)
        x, y, _ = direction = solar.towards_sun(site, hour)
        assert solar.hour_of(site, direction) == pytest.approx(hour)
        assert (x * math.cos(north) + y * math.sin(north) > 0) == (hour < 12)


def test_the_light_changes_without_jumps_and_the_sun_never_shines_from_below():
    elevations = np.radians(np.arange(-90, 90, 0.05))
    lights = [hours.light_at(each) for each in elevations]
    assert abs(np.diff([np.hstack(light) for light in lights], axis=0)).max() < 0.1
    assert not any(any(light.sun) for light, each in zip(lights, elevations, strict=True) if each < -0.02)
    assert not any(
        any(light.moon) for light, each in zip(lights, elevations, strict=True) if each > hours.MOONRISE
    )


def test_a_mood_has_its_sun_at_any_usual_place_and_season():
    for site in (solar.Site(), solar.Site(-0.6, 10), solar.Site(0.1, 200)):
        for mood in (MOODS["golden_hour"], MOODS["misty_morning"], MOODS["night"]):
            elevation = solar.elevation_of(solar.towards_sun(site, mood.hour(site)))
            assert math.degrees(elevation) == pytest.approx(mood.sun_elevation)


@pytest.mark.parametrize("amount", [0.0, 0.3, 0.8])
def test_the_haze_is_the_sum_of_its_density_along_a_ray(amount):
    m, ray = InAir(haze=amount), random_rays(1)
    heights = heights_along(ray)
    density = m.values.blue_haze * np.exp(-heights / haze.BLUE_HEIGHT)
    density += m.values.grey_haze * np.exp(-heights / haze.GREY_HEIGHT)
    is_over_ground = heights.min(axis=1) > haze.LOWEST
    expected = np.exp(-density.mean(axis=1) * ray.length[:, 0])
    np.testing.assert_allclose(
        haze.scattering(m, ray).clearness[is_over_ground, 0], expected[is_over_ground], atol=1e-3
    )


def test_the_fog_is_the_sum_of_its_density_along_a_ray(monkeypatch):
    monkeypatch.setattr(haze, "FOG_SWELL", 0.0)
    m, ray = InAir(fog=0.4, fog_height=150.0), random_rays(2, 300, 1500)
    density = m.values.fog * ((150 - heights_along(ray)) / haze.FOG_SOFTNESS).clip(0, 1)
    expected = haze.scattering(m, ray).clearness[:, 0] * np.exp(-density.mean(axis=1) * ray.length[:, 0])
    np.testing.assert_allclose(1 - haze.veil(m, ray, 0.0).opacity[:, 0], expected, atol=0.012)


def test_ridges_turn_blue_and_the_haze_glows_towards_a_low_sun_and_takes_its_tint():
    def colour(heading, **settings):
        return haze.veil(InAir(**settings), straight(500, heading, length=6000), 0.0).color[0]

    red, green, blue = colour((1.0, 0, 0))
    assert blue > 1.5 * green > 2.5 * red
    towards, away = (colour((x, 0, 0), to_sun=LOW_SUN) for x in (1.0, -1.0))
    assert towards[0] > max(3 * away[0], towards[2])
    np.testing.assert_allclose(colour((1.0, 0, 0), haze_tint=(1, 0.5, 0)), (red, green / 2, 0), atol=1e-9)
    assert not haze.veil(InAir(use_haze=False, fog=1.0), random_rays(3), 0.0).opacity.any()


def test_the_land_fades_into_just_what_lies_past_it():
    m, ray = InAir(), random_rays(4)
    heading = ray.heading * (1, 1, 0) - (0, 0, 0.1)
    ray = Ray(
        ray.eye * (1, 1, 0) + (0, 0, 3000),
        heading / np.linalg.norm(heading, axis=1, keepdims=True),
        np.full((COUNT, 1), 9000.0),
    )
    near, past = haze.reach(m, ray, 8000.0), haze.beyond(m, ray.eye, ray.heading)
    land, sky = (haze.veil(m, ray._replace(length=each.length), each.edge) for each in (near, past))
    np.testing.assert_allclose(np.hstack(land), np.hstack(sky), atol=1e-6)
    assert not haze.reach(m, ray, 20000.0).edge.any()


def test_clouds_go_from_none_to_overcast_with_lit_tops_dark_bases_and_their_shadows_under_them():
    up, down = straight(0, (0.0, 0, 1)), straight(3500, (0.0, 0, -1))
    covers = [seen_clouds(InAir(clouds=amount), up).opacity.mean() for amount in (0, 0.15, 0.4, 0.7, 1)]
    assert covers[0] == 0
    assert 0.02 < covers[1] < 0.2 < covers[2] < 0.5 < covers[3] < 0.9 < covers[4]

    m = InAir((0.0, 0.0, 1.0), clouds=0.5, use_haze=False)
    bases, tops = seen_clouds(m, up), seen_clouds(m, down)
    is_thick = bases.opacity[:, 0] > 0.97
    assert tops.color[is_thick].mean() > 1.3 * bases.color[is_thick].mean()
    assert np.corrcoef(clouds.shadow_on(m, up.eye).sunlit[:, 0], bases.opacity[:, 0])[0, 1] < -0.8
    assert clouds.shadow_on(m, down.eye).sunlit.min() == 1


def test_clouds_and_their_shadows_drift_with_the_wind():
    wind = {"wind_speed": 10.0, "wind_direction": math.pi / 2, "clouds": 0.5}
    ray = straight(0, (0.0, 0.6, 0.8))
    downwind = ray._replace(eye=ray.eye + np.array([0, 600, 0]))
    before, after = InAir(**wind), InAir(time=60.0, **wind)
    np.testing.assert_allclose(
        seen_clouds(after, downwind).opacity, seen_clouds(before, ray).opacity, atol=1e-5
    )
    np.testing.assert_allclose(
        clouds.shadow_on(after, downwind.eye), clouds.shadow_on(before, ray.eye), atol=1e-5
    )
    assert abs(seen_clouds(after, ray).opacity - seen_clouds(before, ray).opacity).max() > 0.5
