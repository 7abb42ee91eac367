"""`raw`: the prompt exactly as the job or the dataset gives it."""

from runband.strategies.prompted import Prompted


class Raw(Prompted):
    """Sends the input or conversation with no added wording."""

    can_continue = True
