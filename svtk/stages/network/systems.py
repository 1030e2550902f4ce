"""Adding a network to a system."""

from svtk.augment.policy import Policy
from svtk.jobs.pool import Pool
from svtk.network.onnx_file import load_network
from svtk.stages.system.batch import IN_PROCESS, load_with_audio
from svtk.system.folder import load_system, system_folder
from svtk.system.training import network


def add_network(
    system: str | None,
    data: str,
    new: str,
    *,
    model: str | None = None,
    model_kind: str | None = None,
    design: network.NetworkDesign | None = None,
    policy: Policy = network.POLICY,
    pool: Pool = IN_PROCESS,
) -> None:
    """Write an uncalibrated copy of the system with the network of the ONNX file `model`, adapted on `data`."""
    added, loaded, dataset = load_network(model, model_kind), load_system(system), load_with_audio(data)
    with system_folder(new) as save:
        save(network.add_network(loaded, added, dataset, policy, design or network.NetworkDesign(), pool))
