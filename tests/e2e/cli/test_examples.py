"""The examples of docs/examples.md."""

import numpy as np
import pytest
from harness import lines, manual_blocks
from python import needs_python, script

STAND_IN = """
import os, numpy
asarray = numpy.asarray
def asnumpy(array):
    with open({log!r}, "a") as log:
        print(os.environ["JM_WORKER"], os.environ["CUDA_VISIBLE_DEVICES"], file=log)
    return array
"""


@needs_python
@pytest.mark.parametrize("has_gpu", [True, False])
def test_convolution_uses_a_gpu_where_there_is_one(lab, manager, has_gpu):
    lab.worker("plain", slots=2)
    if has_gpu:
        lab.worker("card", "--resource", "gpus=[5]", slots=1)
    (lab.work / "cupy.py").write_text(STAND_IN.format(log=str(lab.work / "on-gpu")))
    random = np.random.default_rng(1)
    image, kernel = random.random((1000, 1300)), random.random((5, 5))
    np.save(lab.work / "image.npy", image)
    np.save(lab.work / "kernel.npy", kernel)
    script(lab, manual_blocks("examples.md", "Image convolution by tiles", "python")[0])
    shape = (1004, 1304)
    whole = np.fft.irfft2(np.fft.rfft2(image, shape) * np.fft.rfft2(kernel, shape), shape)
    assert np.allclose(np.load(lab.work / "result.npy"), whole[2:-2, 2:-2])
    on_gpu = lines(lab.work / "on-gpu")
    assert set(on_gpu) == ({"card 5"} if has_gpu else set())
    assert len(on_gpu) < 24


@pytest.mark.slow
def test_segments_join_into_the_whole_film(lab, manager):
    lab.worker("small", slots=1)
    lab.worker("medium", slots=2)
    lab.worker("large", slots=4)
    frames, side = 240, 96
    slope = np.add.outer(np.arange(side), np.arange(side)) // 8
    luma = np.array([16 + slope + frame * 3 // 4 for frame in range(frames)], np.uint8)
    film = (b"FRAME\n" + each.tobytes() + b"\x80" * (side * side // 2) for each in luma)
    header = b"YUV4MPEG2 W%d H%d F30:1 Ip C420jpeg\n" % (side, side)
    (lab.work / "film.y4m").write_bytes(header + b"".join(film))
    lab.run("sh", "-ec", manual_blocks("examples.md", "Video encoding by segments", "sh")[0])
    assert {task["worker"] for task in lab.tasks("encode")} == {"medium", "large"}

    lab.run("x264", "--qp", 0, "--dump-yuv", "back.yuv", "-o", "again.264", "film.264")
    back = np.fromfile(lab.work / "back.yuv", np.uint8).reshape(frames, -1)[:, : side * side]
    assert np.abs(back - luma.reshape(frames, -1).astype(int)).mean(axis=1).max() < 3
