import pytest

from bench.audit.html_report.names import telling_names


@pytest.mark.parametrize(
    "name",
    ["Aaron_Eckhart/Aaron_Eckhart_0001.jpg", "john_smith.png", "day1/maria-2.jpg", "JOSÉ.mp4",
     "Oluwaseun Adeyemi.jpg", "ZbigniewKowalczyk03.jpg", "Иван Петров.jpg", "王小明_1.jpg",
     "김민준.png", "patients/Thorsten Vogt/1.png"],
)  # fmt: skip
def test_a_persons_name_is_noticed(name):
    assert telling_names([name], {}) == {name: "looks like a person's name"}


def test_what_cameras_and_people_call_other_things_is_not():
    names = ["IMG_0042.JPG", "DSC01234.jpg", "PXL_20240501_101010.MP.jpg", "day1/stage.jpg"]
    names += ["Screen Shot 2024-05-01.png", "WhatsApp Image 2024.jpeg", "Summer Party/001.jpg"]
    assert telling_names([*names, "celebahq_01271.png", "会议.jpg"], {}) == {}


def test_a_label_is_noticed_in_any_spelling_but_a_number_only_in_its_own_file():
    labels = {"17/a": "17", "b17": "4", "x_okonkwo": "Zu Okonkwo", "c": "p03", "d": "unknown"}
    names = [
        "17/a.jpg",
        "b17.jpg",
        "x_okonkwo.png",
        "with-zuokonkwo.png",
        "P03-2.jpg",
        "unknown.jpg",
    ]
    assert list(telling_names(names, labels)) == [names[0], *names[2:5]]
