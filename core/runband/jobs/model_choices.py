"""The models that a service would accept, as far as its config and its past jobs name them."""

from contextlib import suppress
from typing import NamedTuple

from runband.backends.address import resolve_address
from runband.backends.catalog import Catalog
from runband.backends.kinds import AnthropicConfig, HfConfig, OpenAIConfig, SimConfig
from runband.backends.sim.simulator import world_files
from runband.errors import InputError
from runband.jobs.service import JobService


class ModelChoices(NamedTuple):
    models: list[str]
    backends: list[str]
    """Those that take any model's name."""
    simulators: list[str]
    """The backends whose models are simulated."""

    def is_simulated(self, model: str) -> bool:
        return model.partition("/")[0] in self.simulators


def model_choices(service: JobService) -> ModelChoices:
    catalog = Catalog(service.config())
    names, choices = [], ModelChoices([], [], [])
    for backend, config in catalog.configs.items():
        if config.kind in ("python", "replay"):
            continue
        try:
            # In a fleet, only the workers need the keys.
            if isinstance(config, OpenAIConfig | AnthropicConfig) and not service.fleet:
                resolve_address(backend, config).api_key()
        except InputError:
            continue
        listed = list(config.prices)
        if isinstance(config, SimConfig):
            with suppress(InputError):
                listed += [file.stem for file in world_files(config.path)]
            choices.simulators.append(backend)
        elif isinstance(config, HfConfig):
            listed += config.models
        else:
            choices.backends.append(backend)
        names += [f"{backend}/{model}" for model in listed]
    used = (each.model for each in service.spending() if each.calls and each.output_tokens)
    names += [name for name in used if name.partition("/")[0] in choices.backends]
    for name in sorted(set(names), key=lambda name: (choices.is_simulated(name), name)):
        with suppress(InputError):
            catalog.check_served(catalog.resolve(name))
            choices.models.append(name)
    return choices
