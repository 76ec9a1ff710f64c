# ruff: noqa: RUF001
"""What a lesson's report says, in English and in Chinese."""

_WORDS = {
    "lineTouched": ("Line touched", "压线"),
    "wallPassed": ("Wall hit", "碰撞墙体"),
    "speeding": ("Speeding", "超速"),
    "noBelt": ("No seat belt", "未系安全带"),
    "noIndicator": ("Turn without the indicator", "转弯未打转向灯"),
    "hardBraking": ("Hard braking", "急刹车"),
    "stall": ("Stall", "熄火"),
    "detailed": ("{}: {}", "{}：{}"),
    "unseen": (
        "{name}: not judged for {unseen_s:.0f} s of {driven_s:.0f} s of driving, since {cause}.",
        "{name}：行驶的 {driven_s:.0f} 秒中有 {unseen_s:.0f} 秒未评判，因为{cause}。",
    ),
    "noSignal": ("the drive lacks that signal", "本次行驶没有该信号"),
    "keptAway": ("the car has not come near a line", "车辆未靠近任何标线"),
    "sparse": ("the samples are too far apart", "采样间隔过长"),
    "elsewhere": ("the fixes are far from the task's scene", "定位远离所选场景"),
    "noFixes": ("the drive has no GNSS fixes", "本次行驶没有卫星定位"),
    "noAntenna": (
        "the antenna's place is not given (vehicleParams.gpsForward)",
        "未提供天线位置（vehicleParams.gpsForward）",
    ),
    "coarse": ("the position was not accurate enough", "定位精度不足"),
    "title": ("Lesson report", "驾驶训练报告"),
    "driver": ("Driver", "学员"),
    "task": ("Task", "训练项目"),
    "plate": ("Car", "车辆"),
    "started": ("Started", "开始时间"),
    "duration": ("Duration", "时长"),
    "distance": ("Distance", "里程"),
    "topSpeed": ("Top speed", "最高车速"),
    "recording": ("Recording", "记录"),
    "passed": ("Passed", "合格"),
    "passedInPart": ("Passed, on what could be judged", "已评判项目合格"),
    "failed": ("Not passed", "不合格"),
    "notDriven": ("The car did not move", "车辆未行驶"),
    "passMark": ("Pass mark {}", "合格线 {} 分"),
    "mistakes": ("Mistakes", "扣分项"),
    "noMistakes": ("No mistakes were found.", "未发现扣分项。"),
    "moreMistakes": ("{} more are counted under Rules.", "另有 {} 项，已计入评判规则表。"),
    "time": ("Time", "时间"),
    "points": ("Points", "扣分"),
    "rules": ("Rules", "评判规则"),
    "count": ("Found", "次数"),
    "off": ("off", "未启用"),
    "noneInScene": ("none in this scene", "场景中没有"),
    "notJudged": ("Not judged", "未评判"),
    "path": ("Path", "行驶轨迹"),
    "forward": ("forward", "前进"),
    "reverse": ("reverse", "倒车"),
    "start": ("Start", "起点"),
    "north": ("N", "北"),
    "reckoned": (
        "Without GNSS fixes, the path is worked out from speed and steering, and it drifts.",
        "没有卫星定位，轨迹由车速和方向盘角度推算，会有漂移。",
    ),
    "wheels": ("by a wheel", "以车轮为准"),
    "body": ("by the body", "以车身为准"),
}
_DETAILS = {
    "left": ("left", "左转"),
    "right": ("right", "右转"),
    "parallel-bay": ("parallel bay", "侧方停车"),
    "reverse-bay": ("reverse bay", "倒车入库"),
    "right-angle": ("right-angle turn", "直角转弯"),
    "s-curve": ("S-curve", "曲线行驶"),
}


class Wording:
    def __init__(self, language: str) -> None:
        self.language, self._column = language, ("en", "zh").index(language)

    def __getitem__(self, key: str) -> str:
        return _WORDS[key][self._column]

    def detail(self, name: str) -> str:
        """The id of a user's own line stays as it is."""
        return _DETAILS[name][self._column] if name in _DETAILS else name

    def mistake(self, kind: str, detail: str) -> str:
        return self["detailed"].format(self[kind], self.detail(detail)) if detail else self[kind]

    def unseen(self, kind: str, cause: str, unseen_s: float, driven_s: float) -> str:
        names = {"name": self[kind], "cause": self[cause]}
        return self["unseen"].format(**names, unseen_s=max(unseen_s, 1), driven_s=max(driven_s, 1))
