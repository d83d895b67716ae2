name: fares
profile: fares
flags: {send_anonymous_usage_stats: false}
