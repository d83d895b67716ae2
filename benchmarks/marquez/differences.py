def explanation(place):
    return None
