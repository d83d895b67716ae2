"""What the tests observe of a server from outside."""

import psutil
from confluent_kafka import Consumer, Producer, TopicPartition

from tests.support.waiting import wait_until


def descendants(pid):
    found = psutil.Process(pid).children(recursive=True)
    assert found
    return found


def living(processes):
    """A zombie has ended: in a container, nothing may be there to collect it."""

    def lives(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(lives, processes))


def listening_addresses(pid):
    sockets = psutil.Process(pid).net_connections("inet")
    return {tuple(each.laddr) for each in sockets if each.status == psutil.CONN_LISTEN}


def produce(brokers, topic, value):
    errors = []
    producer = Producer({"bootstrap.servers": brokers, "message.max.bytes": 64 * 2**20})
    producer.produce(topic, value, partition=0, on_delivery=lambda error, _: errors.append(error))
    producer.flush(60)
    assert errors == [None]


def read(brokers, topic, count):
    consumer = Consumer({"bootstrap.servers": brokers, "group.id": topic, "enable.auto.commit": False})
    try:
        consumer.assign([TopicPartition(topic, 0, 0)])
        return [wait_until(lambda: consumer.consume(1, 0.2), "a message")[0].value() for _ in range(count)]
    finally:
        consumer.close()
