"""The Faust app. `pipeline` shows the whole flow; each agent has a short module of its own."""
