"""The waters of the page's tests, astride the antimeridian, and what several of those tests do.

Two lanes are sailed by posted voyages. North of them a ferry leaves its west pier on each even hour and its
east pier on each odd one, and takes 30 minutes. Halfway it passes 110 m from a tug at anchor. On its second
day it falls silent for three hours.
"""

import subprocess
from dataclasses import replace

import numpy as np
from playwright.sync_api import expect

from app.store.store import Store
from model.evaluation.anomaly import reverse
from tests.builders import line
from tests.model.traffic.scheme import passage, scheme
from tests.stocking import put, train
from tests.voyaging import ingest

NAME = "=<img src=x onerror=alert(1)>\"'$(echo run)`"
ROGUE = replace(passage("east", id=NAME, vessel_name=NAME), points=reverse(passage("east", lon=180).points))
TURNING = line((179.7, 9.5), (179.9, 9.5), (179.9, 9.3), points=41, step_s=180, id="turning")

FERRY, TUG, FERRY_LAT = "367000150", "367000999", 10.3
MARCH_1_S = 1_709_251_200  # 2024
MINUTES = np.arange(-60, 47 * 60 + 10)  # it ends ten minutes into a crossing
SILENT_MIN = (30 * 60 + 10, 33 * 60 + 10)


def ferry_lon(minute):
    return (np.interp(np.maximum(minute, 0) % 120, [0, 30, 60, 90], [-0.05, 0.05, 0.05, -0.05])) % 360 - 180


def stock(settings):
    heard = MINUTES[(SILENT_MIN[0] >= MINUTES) | (SILENT_MIN[1] <= MINUTES)].tolist()
    rows = [f"{FERRY},ISLANDER,passenger,{MARCH_1_S + 60 * m},{ferry_lon(m)},{FERRY_LAT}" for m in heard]
    rows += [f"{TUG},HAULER,tug,{MARCH_1_S + 60 * m},179.999,{FERRY_LAT + 0.001}" for m in MINUTES[::3]]
    with Store(settings) as store:
        file = settings.home / "harbour.csv"
        file.write_text("\n".join(["mmsi,name,ship_type,time,lon,lat", *rows]))
        ingest(store, [file])
        put(store, [*scheme(east=112, lon=180), ROGUE, TURNING])
        train(store, "traffic")
        train(store, "arrival", effort=0.05)


def titles(page, list_id):
    return page.locator(f"#{list_id} .item > b")


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()


def click_map(page, right=0, down=0, **options):
    """So many pixels from the map's centre."""
    box = page.locator("#map").bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2 + right, box["y"] + box["height"] / 2 + down, **options)


def download(page, kind):
    with page.expect_download() as started:
        page.get_by_role("button", name=f"Download {kind}").click()
    return started.value.path().read_text()


def curl(page):
    """The command that the page copies, and what it prints."""
    page.get_by_role("button", name="Copy as curl").click()
    expect(page.locator("#footer-status")).to_have_text("Copied.")
    command = page.evaluate("navigator.clipboard.readText()")
    return command, subprocess.run(["sh", "-c", command], capture_output=True, text=True, check=True).stdout


def hold(page, pattern):
    """Keeps the page's next such request waiting, in the list that is returned."""
    held = []
    page.route(pattern, lambda route: held.append(route), times=1)
    return held


def release(page, held):
    while not held:
        page.wait_for_timeout(20)
    held.pop().continue_()
