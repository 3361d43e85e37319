"""For each language, a sentence that can carry a short string."""

# Reported speech is translated, whereas a quoted label may rightly be left as it is.
CARRIERS = {
    "en": 'Then she said "{}" and left the room.',
    "cs": "Potom řekla „{}“ a odešla z místnosti.",
    "de": "Dann sagte sie „{}“ und verließ das Zimmer.",
    "es": "Entonces dijo «{}» y salió de la habitación.",
    "fr": "Puis elle a dit « {} » et a quitté la pièce.",
    "it": "Poi ha detto «{}» ed è uscita dalla stanza.",
    "ja": "それから彼女は「{}」と言って部屋を出た。",
    "nl": 'Toen zei ze "{}" en verliet de kamer.',
    "pl": "Potem powiedziała „{}” i wyszła z pokoju.",
    "pt": 'Então ela disse "{}" e saiu da sala.',
    "ru": "Потом она сказала «{}» и вышла из комнаты.",
    "uk": "Потім вона сказала «{}» і вийшла з кімнати.",
    "zh": "然后她说了一句“{}”，就离开了房间。",
}
