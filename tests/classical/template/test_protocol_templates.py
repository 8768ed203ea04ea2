import pytest

import sejxl
from sejxl.classical.template.builder import PROTOCOLS


@pytest.mark.parametrize(
    ("protocol", "method", "levels"),
    [
        ("cooke", "global_opt", ["5%", "50%", "95%"]),
        ("idea", "quantile_mean", ["10%", "50%", "90%"]),
        ("shelf", "equal", ["25%", "50%", "75%"]),
    ],
)
def test_each_example_is_read_without_problems(protocol, method, levels):
    study = sejxl.from_tables(PROTOCOLS[protocol](True).tables)
    assert study.settings.method == method
    assert list(sejxl.quantiles(study)) == ["item", *levels]
    assert not set(sejxl.check(study)["level"]) & {"error", "warning"}
