"""Which rows of an inventory are events, which are learned from, and which are known."""

import numpy as np
import pytest
import shapely

from engine.core.errors import InputError
from engine.results import Results
from engine.samples.inventory import read_inventory
from engine.samples.records import EventStatus
from engine.study.inputs import InventorySettings
from tests.makers import HILLS, POINTS, area_of, points_at, run_steps, small_study, write_raster, write_shapes


def inventory_of(folder, columns, shapes=POINTS, section="inventory", **settings):
    path = write_shapes(folder / "events.gpkg", shapes, **columns)
    return read_inventory(InventorySettings(path=path, **settings), area_of(HILLS), section)


def halves(first, second):
    return [first] * 32 + [second] * 32


@pytest.mark.parametrize(("name", "values"), [("Label", (1, 0)), ("landslide", ("Yes", "no"))])
def test_a_column_named_like_a_label_is_one(tmp_path, name, values):
    inventory = inventory_of(tmp_path, {name: halves(*values)})
    assert list(inventory.outlines.parts()) == list(POINTS[:32])
    assert list(inventory.stable.parts()) == list(POINTS[32:])


def test_another_column_of_yes_and_no_is_asked_about(tmp_path):
    columns = {"found": halves("yes", "no")}
    with pytest.raises(InputError, match="yes: 32, no: 32") as asked:
        inventory_of(tmp_path, columns, section="check.events")
    assert list(asked.value.fixes.values()) == [("check.events.label", "none"), ("check.events.label", "found")]
    assert inventory_of(tmp_path, columns, label="none").events.used == 64
    assert inventory_of(tmp_path, columns, label="found").events.used == 32


def test_an_event_without_damage_is_an_event(tmp_path):
    assert inventory_of(tmp_path, {"damage": halves("yes", "no"), "size": np.arange(64) % 3}).events.used == 64


def test_a_repeat_has_the_same_shape_and_date(tmp_path):
    years = {"year": np.repeat([2001, 2001, 2005], 64)}
    assert inventory_of(tmp_path, years, np.tile(POINTS, 3)).events.used == 64
    assert inventory_of(tmp_path, years, np.tile(POINTS, 3), date="year").events.used == 128


def test_a_date_filter_keeps_older_events_known_and_warns_of_nothing(tmp_path):
    inventory = inventory_of(tmp_path, {"year": np.arange(1960, 2024)}, date="year", date_from="2000")
    assert len(inventory.outlines.parts()) == 64
    assert list(inventory.outlines.parts()[inventory.is_part_used]) == list(POINTS[40:])
    assert not inventory.notices


@pytest.mark.parametrize(
    ("chosen", "other", "known_count"),
    [
        ("slide", "debris flow", 64),
        ("shallow", "deep", 64),
        ("rainfall", "earthquake", 64),
        ("slide", "fall", 32),
        ("rockfall", "snow slide", 32),
        ("landslide", "stable", 32),
        ("1", "2", 64),
    ],
)
def test_a_type_filter_keeps_only_the_same_hazard_known(tmp_path, chosen, other, known_count):
    inventory = inventory_of(tmp_path, {"kind": halves(chosen, other)}, type="kind", types=[chosen])
    assert inventory.events.used == 32
    assert len(inventory.outlines.parts()) == known_count


def test_roughly_placed_events_are_left_out(tmp_path):
    kept = ["exact", "250", "unknown", "", "0.1 km", "<50m", "900 ft", "10-100 m"]
    rough = ["5km", "1000", "0,5 km", "100-500 m", "1 mile", "± 2 Kilometres", "1,500 m", "1 000 m"]
    columns = {"location_accuracy": (kept + rough) * 4}
    inventory = inventory_of(tmp_path, columns)
    assert list(inventory.events.status == EventStatus.ROUGH) == ([False] * 8 + [True] * 8) * 4
    assert len(inventory.outlines.parts()) == 32
    assert any("no better than 300 m" in str(notice) for notice in inventory.notices)
    assert inventory_of(tmp_path, columns, accuracy="none").events.used == 64
    assert inventory_of(tmp_path, {"error_km": halves(0.1, 2.0)}, accuracy="error_km").events.used == 32


def test_each_patch_of_a_raster_is_an_event(tmp_path):
    def read(values, **settings):
        path = write_raster(tmp_path / "slides.tif", values)
        return read_inventory(InventorySettings(path=path, **settings), area_of(HILLS))

    marks = np.zeros(HILLS.shape, "uint8")
    with pytest.raises(InputError, match="no row is marked"):
        read(marks)
    marks[10:13, 10:12] = marks[13, 12] = marks[40, 50] = 1
    inventory = read(marks)
    assert inventory.events.used == 2
    assert shapely.area(inventory.outlines.parts()).sum() == 8 * 30 * 30
    assert shapely.intersects(inventory.outlines.parts(), points_at(40, 50)).any()
    marks[70:] = 255
    with pytest.raises(InputError, match="1, 255"):
        read(marks)
    assert read(marks, event_value="1").events.used == 2
    with pytest.raises(InputError, match="Most cells"):
        read(HILLS)


def sampled_places(samples, is_event):
    rows = samples.rows
    return set(shapely.points(rows.x, rows.y)[samples.is_event == is_event])


def test_a_filtered_event_is_neither_an_event_nor_stable_ground(tmp_path):
    old = shapely.box(*shapely.total_bounds(points_at([20, 45], [20, 45])))
    path = write_shapes(tmp_path / "events.gpkg", np.append(POINTS, old), year=[2010] * 64 + [1990])
    study = small_study(tmp_path, inventory={"path": path, "date": "year", "date_from": "2000"})
    samples = run_steps(study, Results.samples).samples
    assert sampled_places(samples, True) == set(POINTS)
    assert not shapely.intersects(old, list(sampled_places(samples, False))).any()


def test_a_stable_site_that_fails_later_is_no_non_event(tmp_path):
    beside = shapely.transform(POINTS, lambda points: points + 90)
    sites = write_shapes(tmp_path / "stable.gpkg", np.append(beside, POINTS[1::2]))
    path = write_shapes(tmp_path / "events.gpkg", POINTS, year=[2000, 2020] * 32)
    inventory = {"path": path, "date": "year", "non_events": sites}
    study = small_study(tmp_path, inventory=inventory, validation={"split": "time", "test_from": "2010"})
    samples = run_steps(study, Results.samples).samples
    assert sampled_places(samples, True) == set(POINTS)
    assert not sampled_places(samples, False) & set(POINTS)


def test_a_field_check_counts_only_the_chosen_rows_that_say_yes(tmp_path):
    sites = shapely.transform(POINTS, lambda points: points + 90)
    path = write_shapes(tmp_path / "visits.gpkg", sites, landslide=["yes", "no"] * 32, year=halves(2010, 2020))
    check = {"events": {"path": path, "date": "year", "date_from": "2015"}}
    study = small_study(tmp_path, check=check, training={"runs": ["lr"]})
    result = run_steps(study, Results.check).check
    assert result.ours.capture.events.sum() == 16
    assert not result.notices


@pytest.mark.parametrize(
    ("name", "values", "answer"),
    [
        ("label", halves(1, -1), {"event_value": "1"}),
        ("label", halves(1, 2), {"event_value": "1"}),
        ("landslide", halves("1", ""), {}),
        ("tipo", halves("deslizamiento", "estable"), {}),
        ("ls", halves("LS", "NLS"), {}),
        ("type", ["slide", "debris flow"] * 16 + ["Stable"] * 32, {}),
    ],
)
def test_non_events_under_other_words_are_asked_about(tmp_path, name, values, answer):
    with pytest.raises(InputError, match="may tell events from non-events"):
        inventory_of(tmp_path, {name: values})
    assert list(inventory_of(tmp_path, {name: values}, label=name, **answer).outlines.parts()) == list(POINTS[:32])


def test_var_and_yok_are_yes_and_no(tmp_path):
    assert list(inventory_of(tmp_path, {"Heyelan": halves("Var", "Yok")}).stable.parts()) == list(POINTS[32:])


@pytest.mark.parametrize(("name", "used"), [("loc_error_m", 32), ("Konum hassasiyeti (m)", 32), ("error", 64)])
def test_a_column_of_errors_of_place_is_an_accuracy(tmp_path, name, used):
    assert inventory_of(tmp_path, {name: halves(10, 5000)}).events.used == used
