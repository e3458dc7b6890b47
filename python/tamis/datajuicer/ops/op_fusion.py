"""Registries by which operators offer to share what they load. Tamis accepts the entries and fuses nothing."""

from tamis.datajuicer.utils.registry import Registry

INTER_LINES = Registry("lines")
INTER_WORDS = Registry("words")
LOADED_IMAGES = Registry("images")
LOADED_AUDIOS = Registry("audios")
LOADED_VIDEOS = Registry("videos")
INTER_SAMPLED_FRAMES = Registry("frames")
