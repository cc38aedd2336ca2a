"""Settings of attribution calibration."""

from liftline.config.section import Section


class Attribution(Section):
    pass
