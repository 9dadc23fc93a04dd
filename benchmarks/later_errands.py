"""More errands, model-written once compact mode was finished, so that nothing in it can have been shaped by them."""

from benchmarks.errand_tasks import Errand, editing, lines, moved, moving, named

PLANTS = lines("plant,room,days", "fern,bath,3", "cactus,desk,21", "basil,kitchen,2", "ivy,desk,7")
PRINTER = lines("paper=A4", "duplex=no", "copies=1", "tray=upper")
CAST = lines("Hamlet", "Ophelia", "Horatio", "Laertes", "Gertrude", "Claudius")
VISITS = lines(*(f"GET /page{n % 5} {404 if n % 3 == 0 else 200}" for n in range(1, 32)))
POEM = lines("The tide comes in,", "the gray gulls cry,", "the gray rocks wait.")
HOUSE = {
    "house/boiler.txt": "service due in March\n",
    "house/roof.txt": "leak above the stairs\n",
    "car.txt": "new tyres\n",
}
SCANS = named("scan1.tif", "scan2.tif", "index.txt")

LATER = [
    Errand("Which tray does printer.cfg use?", {"printer.cfg": PRINTER}, "grep tray printer.cfg", answer=("upper",)),
    Errand(
        "Look in plants.csv and tell me which room the basil is in.",
        {"plants.csv": PLANTS},
        "grep basil plants.csv",
        answer=("kitchen",),
        wrong=("bath",),
    ),
    Errand(
        "Who is listed last in cast.txt?",
        {"cast.txt": CAST},
        "tail -1 cast.txt",
        answer=("Claudius",),
        wrong=("Hamlet",),
    ),
    Errand("When is the boiler service due? It's in one of my files.", HOUSE, "grep -r due .", answer=("March",)),
    editing("printer.cfg should print 3 copies.", "printer.cfg", PRINTER, "sed -i s/=1/=3/ printer.cfg", "=1", "=3"),
    editing(
        "Fix the spelling in poem.txt: gray should be grey.",
        "poem.txt",
        POEM,
        "sed -i s/gray/grey/ poem.txt",
        "gray",
        "grey",
    ),
    editing(
        "Laertes has dropped out. Update cast.txt.", "cast.txt", CAST, "sed -i /Laertes/d cast.txt", "Laertes\n", ""
    ),
    editing(
        "Put a row for mint, kitchen, 4 days at the bottom of plants.csv.",
        "plants.csv",
        PLANTS,
        "echo mint,kitchen,4 >> plants.csv",
        "ivy,desk,7",
        "ivy,desk,7\nmint,kitchen,4",
    ),
    moving(
        "poem.txt ought to be called tide.txt.", {"poem.txt": POEM}, "mv poem.txt tide.txt", {"poem.txt": "tide.txt"}
    ),
    moving(
        "car.txt belongs in the house folder. Move it there.", HOUSE, "mv car.txt house", {"car.txt": "house/car.txt"}
    ),
    moving(
        "Gather the .tif files in a folder named raw.",
        SCANS,
        "mkdir raw; mv *.tif raw",
        {"scan1.tif": "raw/scan1.tif", "scan2.tif": "raw/scan2.tif"},
    ),
    Errand("Get rid of scan2.tif.", SCANS, "rm scan2.tif", {"scan2.tif": None}),
    Errand("Do any of my files mention a leak?", HOUSE, "grep -rl leak .", answer=("roof",), wrong=("boiler",)),
    Errand(
        "List the plants in plants.csv that are on the desk.",
        {"plants.csv": PLANTS},
        "grep desk plants.csv",
        answer=("cactus", "ivy"),
        wrong=("fern",),
    ),
    Errand(
        "How many requests in access.log got a 404?", {"access.log": VISITS}, "grep -c 404 access.log", answer=("10",)
    ),
    Errand("Count the names in cast.txt.", {"cast.txt": CAST}, "wc -l cast.txt", answer=("6",)),
    Errand(
        "Which plant in plants.csv has the highest number of days?",
        {"plants.csv": PLANTS},
        "grep 21 plants.csv",
        answer=("cactus",),
        wrong=("ivy",),
    ),
    Errand(
        "Copy printer.cfg to office.cfg, change paper to Letter in the copy, then show me the copy's paper line.",
        {"printer.cfg": PRINTER},
        "sed s/A4/Letter/ printer.cfg > office.cfg; cat office.cfg",
        {"office.cfg": PRINTER.replace("A4", "Letter")},
        ("Letter",),
    ),
    Errand(
        "Create a folder called 2026, move access.log into it, and make an empty access.log in its place.",
        {"access.log": VISITS},
        "mkdir 2026; mv access.log 2026; touch access.log",
        moved({"access.log": VISITS}, {"access.log": "2026/access.log"}) | {"access.log": ""},
    ),
    Errand(
        "Add Yorick to cast.txt, save a sorted version as sorted.txt, and tell me who comes first in it.",
        {"cast.txt": CAST},
        "echo Yorick >> cast.txt; sort cast.txt > sorted.txt; head -1 sorted.txt",
        {"cast.txt": f"{CAST}Yorick", "sorted.txt": lines(*sorted([*CAST.split(), "Yorick"]))},
        ("Claudius",),
    ),
]
