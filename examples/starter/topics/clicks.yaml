# This topic becomes the table events.clicks.
schema: click.avsc
key: user_id
