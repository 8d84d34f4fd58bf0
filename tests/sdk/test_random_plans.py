"""Whatever the schema, the configuration and the modifiers, a plan keeps the rules and the next is empty."""

import os
import random

import pytest

from headway import sdk
from headway.schema.conform import result_faults
from tests.support.random_resources import as_hcl, random_config, random_resource, with_unknowns
from tests.support.sdk_driver import Driver, NoSettings
from tests.support.sdk_plugins import hosted

SEEDS = int(os.environ.get("HEADWAY_SDK_SEEDS", "100"))


def history(seed, length):
    """Configurations of one random resource, each a change of the one before."""
    model, resource = random_resource(seed)
    driver = Driver(resource)
    chance = random.Random(seed)
    configs = []
    while len(configs) < length:
        config = random_config(model._shape, chance, configs[-1] if configs else None)
        driver.validate(config)
        configs.append(config)
    return model._shape, driver, configs


@pytest.mark.parametrize("batch", range(0, SEEDS, 50))
@pytest.mark.slow
def test_plans_keep_the_rules_and_settle(batch):
    for seed in range(batch, batch + 50):
        shape, driver, configs = history(seed, 4)
        for config in configs:
            driver.plan(with_unknowns(shape, config, random.Random(seed)))
            first = driver.planned
            replaced = driver.replacing
            driver.plan(config)
            # Inside an unknown there is no attribute whose modifier could have asked for a replacement.
            if not any(field.options.modifiers for field in shape.descendants()):
                assert replaced or not driver.replacing, seed
            if not replaced:
                assert result_faults(driver.block, first, driver.planned) == [], seed
            driver.apply(config)
            driver.refresh()
            driver.plan(config)
            assert not driver.changes, seed
        assert driver.apply(None) is None


@pytest.mark.parametrize("tool", ["tofu", "terraform"])
def test_the_other_tools_accept_such_plans(work, lab, tool):
    seeds = range(SEEDS // 8)
    cli = getattr(lab, tool)
    histories = {seed: history(seed, 2) for seed in seeds}
    resources = {f"chance_{seed}": random_resource(seed)[1] for seed in seeds}
    with hosted(work, "chance", sdk.Provider(NoSettings, lambda _: None, resources=resources)):
        for turn in range(2):
            blocks = (
                f'resource "chance_{seed}" "a" {{\n{as_hcl(shape, configs[turn])}\n}}\n'
                for seed, (shape, _, configs) in histories.items()
            )
            work.write("".join(blocks), init=False)
            work.apply(cli=cli)
        work.run("plan -detailed-exitcode -no-color", cli=cli)
    assert len(work.state()) == len(seeds)
