"""Reads the messages in users' files, whatever their form, in bounded memory and linear time."""

from ingester.files.messages import Fault, Message, Place
from ingester.files.sources import Sources

__all__ = ["Fault", "Message", "Place", "Sources"]
