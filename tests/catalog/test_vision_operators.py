"""Resampling and detection."""

import numpy as np
import pytest
import scipy.ndimage

from gluonbench.catalog import benchmarks
from gluonbench.catalog.references import boxes, resampling

RANDOM = np.random.RandomState(0)


@pytest.mark.parametrize(
    ("name", "inputs"),
    [
        ("ROIPooling", dict(spatial_scale=0.5, pooled_size=(7, 7), data=(1, 2, 70, 90))),
        ("contrib.ROIAlign", dict(sample_ratio=-1)),
        ("contrib.ROIAlign", dict(aligned=True, spatial_scale=1.0)),
        ("contrib.BilinearResize2D", dict(align_corners=False)),
        ("contrib.BilinearResize2D", dict(height=3, width=4)),
        ("contrib.AdaptiveAvgPooling2D", dict(output_size=3)),
        ("GridGenerator", dict(transform_type="warp")),
        ("BilinearSampler", dict(grid=(2, 2, 5, 4), grid_initializer="normal")),
        ("SpatialTransformer", dict(loc_initializer={"scale": 5})),
        ("Correlation", dict(kernel_size=3, stride1=2, stride2=2, pad_size=3)),
        ("Correlation", dict(is_multiply=False, pad_size=0)),
        ("Crop", dict(center_crop=True)),
        ("Crop", dict(offset=(1, 3))),
        ("im2col", dict(kernel=(2, 3), stride=(2, 1), dilate=(1, 2), pad=(0, 2))),
        ("col2im", dict(kernel=(2, 3), stride=(2, 1), dilate=(1, 2), pad=(0, 2))),
        ("contrib.box_iou", dict(format="center", lhs=(2, 5, 4))),
        ("contrib.box_nms", dict(overlap_thresh=0.1, topk=20, background_id=1, valid_thresh=0.2)),
        ("contrib.box_nms", dict(overlap_thresh=0.2, force_suppress=True, out_format="center")),
        (
            "contrib.box_nms",
            dict(in_format="center", id_index=-1, score_index=4, coord_start=0, data=(30, 5)),
        ),
        ("contrib.MultiBoxPrior", dict(ratios=(2.0, 0.5), clip=True, steps=(0.1, 0.2), offsets=(0.1, 0.9))),
        ("contrib.MultiBoxTarget", dict(negative_mining_ratio=3.0, overlap_threshold=0.3)),
        ("contrib.MultiBoxDetection", dict(nms_threshold=0.1, threshold=0.4, clip=False)),
        ("contrib.MultiBoxDetection", dict(nms_threshold=0.2, nms_topk=20, force_suppress=True)),
    ],
)
def test_other_arguments_agree_with_mxnet(name, inputs):
    benchmark = benchmarks()[f"nd.{name}"]
    built = benchmark(inputs={**benchmark.smoke_parameters, **inputs}, warmup=1, runs=1)
    verification = built.run_benchmark(verify=True).verification
    assert verification.status == "passed", verification.reason


def test_interpolation_agrees_with_scipy():
    image, grid = RANDOM.normal(size=(5, 7)), RANDOM.uniform(-1.5, 1.5, (2, 4, 4))
    np.testing.assert_allclose(
        resampling.bilinear_sampler(image[None, None], grid[None])[0, 0],
        scipy.ndimage.map_coordinates(
            image, [(grid[1] + 1) * 2, (grid[0] + 1) * 3], order=1, mode="grid-constant"
        ),
        atol=1e-12,
    )
    np.testing.assert_allclose(
        resampling.bilinear_resize(image[None, None], height=10, width=21, align_corners=True)[0, 0],
        scipy.ndimage.zoom(image, (2, 3), order=1),
    )


def test_regions_of_a_ramp():
    ramp, region = np.arange(36.0).reshape(1, 1, 6, 6), np.array([[0, 2, 2, 8, 8.0]])
    assert resampling.roi_pooling(ramp, region, (2, 2), 0.5, "float32").ravel().tolist() == [14, 16, 26, 28]
    # The cells' middles are at 1.75 and 3.25, and the ramp is 6 y + x.
    assert resampling.roi_align(ramp, region, (2, 2), 0.5, 2, False).ravel().tolist() == [
        12.25,
        13.75,
        21.25,
        22.75,
    ]


def test_a_suppressed_box_suppresses_no_other():
    chain = np.array([[0, 0, 3, 1], [1, 0, 4, 1], [2, 0, 5, 1.0]])
    assert boxes.overlaps(chain[:1], chain).tolist() == [[1, 0.5, 0.2]]
    kept = boxes._survivors(np.array([3, 2, 1]), chain, np.zeros(3), np.ones(3), limit=0.4, topk=-1)
    assert kept.tolist() == [0, 2]
