from mpc.engines.clear import TrialParty as TrialParty  # noqa: F401, RUF100  # moved
