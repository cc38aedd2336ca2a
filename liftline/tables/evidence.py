"""What the experiments changed, and what they leave open."""

from liftline.tables.columns import CHANNEL, STUDY_ID, estimate
from liftline.tables.schema import COUNT, NUMBER, TEXT, Column, Table

CALIBRATION_EFFECTS = Table(
    "calibration_effects",
    "What each study changed at the last refit: the posterior without it, and with it.",
    ("id", "channel"),
    (
        STUDY_ID,
        CHANNEL,
        Column("lift", NUMBER, "What it measured, as a total in the target's units."),
        Column("se", NUMBER, "Its standard error.", minimum=0),
        Column("weight", NUMBER, "As in `prior_store`; 0 is a validation.", minimum=0, maximum=1),
        Column("mean_without", NUMBER, "The model's mean for that quantity, without the study."),
        Column("sd_without", NUMBER, "Its SD.", minimum=0),
        Column("mean_with", NUMBER, "The model's mean for it, with the study."),
        Column("sd_with", NUMBER, "Its SD.", minimum=0),
        Column("roas_without", NUMBER, "The channel's 13-week return without it.", nullable=True),
        Column("roas_sd_without", NUMBER, "Its SD.", nullable=True),
        Column("roas_with", NUMBER, "That return with it; null without spend.", nullable=True),
        Column("roas_sd_with", NUMBER, "Its SD.", nullable=True),
        Column("precision_share", NUMBER, "1 - (sd_with / sd_without)², at least 0."),
        Column("conflict_z", NUMBER, "(lift - mean_without) / sqrt(sd_without² + se²)."),
        Column(
            "slope", NUMBER, "Lift per unit of spend changed; null for a contrast.", nullable=True
        ),
        Column("pair", TEXT, "Label shared by an up and a down test.", nullable=True),
        Column("bracketed_tangent", NUMBER, "The slope between a pair in use.", nullable=True),
    ),
)

IDENTIFICATION = Table(
    "identification",
    "What each channel's return rested on at the last refit, and what the studies pin.",
    ("channel",),
    (
        CHANNEL,
        Column(
            "rests_on",
            TEXT,
            "The largest of the three shares.",
            allowed=("experiments", "weekly_data", "prior"),
        ),
        Column("experiments_share", NUMBER, "Studies' part of the precision of its log return."),
        Column("weekly_data_share", NUMBER, "The weekly data's part."),
        Column("prior_share", NUMBER, "The prior's part, pooling across channels included."),
        Column("studies", COUNT, "Studies in use on this channel.", minimum=0),
        Column("directions_pinned", COUNT, "Of its curve's three, those pinned.", minimum=0),
        Column("tested_from", NUMBER, "Lowest whole-market weekly spend tested.", nullable=True),
        Column("tested_to", NUMBER, "The highest.", nullable=True),
        Column("untested_spend", TEXT, "Weekly spend levels that no study spans.", nullable=True),
    ),
)

RIDGES = Table(
    "ridges",
    "The combinations of channels' returns that the evidence tells apart least.",
    ("rank", "channel"),
    (
        Column("rank", COUNT, "1 is the widest direction.", minimum=1),
        CHANNEL,
        Column("loading", NUMBER, "The channel's part in it. Opposite signs trade off."),
        Column("variance", NUMBER, "Along it, in standardised returns; 1 means no ridge."),
    ),
)

PRIORS = Table(
    "priors",
    "Each channel's priors in business terms, beside the posterior.",
    ("channel", "parameter"),
    (
        CHANNEL,
        Column("parameter", TEXT, "The quantity; `reading` says what it means."),
        Column("source", TEXT, "Where its prior was stated.", allowed=("default", "settings")),
        *estimate("prior", "Its median before any evidence."),
        *estimate("posterior", "Its median now.", prefix=""),
        Column("reading", TEXT, "Both, in a sentence."),
    ),
)
