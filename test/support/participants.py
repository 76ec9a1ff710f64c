"""Reaching a scene's participants, and answering for their nodes."""

from uavsim.behavior.participant import BehaviorParticipant
from uavsim.parking.participant import ChassisParticipant, FleetParticipant


def behavior_of(scene):
    return scene.participants.find(BehaviorParticipant)


def fleet_of(scene):
    return scene.participants.find(FleetParticipant)


def chassis_of(scene):
    return scene.participants.find(ChassisParticipant).chassis


def answer_with(responder, questions):
    for question in questions:
        question.participant.accept(responder.answer(question.content))
