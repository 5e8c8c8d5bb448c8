"""The `structure_stamp` of each of Karst's fixed node groups, as it is before any edit.

Taking these stamps while the groups are made would delay a new terrain. Groups that differ from file to file
hold their own stamp instead. Those of version 1 do not, and so always count as edited.
"""

# By the `GROUP_VERSION` that brought them in. Each new version adds a set. Never change an earlier one.
STAMPS_BY_VERSION = {
    1: {
        "502832dcceddc5cb99bc96fc",  # Karst Axes
        "8703b4c7e1dc349536b9ba2e",  # Karst Bent Positions
        "24f795522075042a33b31bfd",  # Karst Blend
        "a0eede93602244c4837399a4",  # Karst Block Tone
        "4168889a6ff0eac88c55d8bd",  # Karst Cover
        "b680a39ee96aa136c64263e0",  # Karst Detail
        "9077437f1db111a6d415ebf7",  # Karst Habitat
        "579974946fea488d7224d912",  # Karst Haze
        "b6cac1e48bd1aa1234514bb0",  # Karst Normal Map
        "e734e9af22f1440fcd6161d1",  # Karst Paint
        "68b5e67c5829ccc7b3d3d2ef",  # Karst Patterns
        "68ef5d8985f1a48c348678b3",  # Karst Relief
        "654650a1b08e5613c29e071a",  # Karst Shading
        "ff10505942d3c04bb40adcf2",  # Karst Sky
        "27952674c8c7ea6132340052",  # Karst Strata
        "13e52859ed3271bb1796cdca",  # Karst Surface
        "9cb45090d6410848ce109d43",  # Karst Tints
        "17524cbebe79713d32bbc1de",  # Karst Water
        "2f21f908559a29b1ecf0bd84",  # Karst Water Surface
    },
    2: {
        "e76bcd97526f64b89a273c1a",  # Karst Block Tone
        "248a7353b0402ef5ab5e2676",  # Karst Haze
        "c6cbd97b5e0dfed85172ba17",  # Karst Shading
        "2ca5d3d4c2487e33ab8ae6ef",  # Karst Surface
        "538cbe7229e695c5f7b732c0",  # Karst Water Surface
    },
    3: {
        "958a7984dc3e9bbbae653bb7",  # Karst Blend
        "7c83738504e46fe5da94ae42",  # Karst Cover
        "cd8be48fe5693863c6db5086",  # Karst Habitat
        "56b6662dc75e5a2f4f1b2718",  # Karst Surface
        "6f2af48c22d7289b6a43f477",  # Karst Water
        "e5630ae7df29cf4fe3629424",  # Karst Water Surface
    },
    4: {
        "39661df5cf2b1225a1881e11",  # Karst Cloud Sample
        "3c78509b0cd89d530b317d5f",  # Karst Cloud Shadows
        "4c993d3e43b15d57c249db73",  # Karst Clouds
        "dcd2fb8d3c493a2472a09479",  # Karst Dome
        "c51b8dc3c63a0524aa5610b0",  # Karst Haze
        "542161f74f466c01a8e85e4e",  # Karst Physical Sky
        "43caf238dc6308dfe129e914",  # Karst Reach
        "b9fce2837598998d43596470",  # Karst Scattering
        "0095d6f19efeb34d7e999632",  # Karst Shading
        "241e8bb877de55741340724d",  # Karst Sky Heading
        "4461ef28c055f26ee2fa40fc",  # Karst Under Water
        "25fb48ace002f7e9097d3d1b",  # Karst Veil
    },
    5: {
        "4c09e67c8af4b6e033d74fcb",  # Karst Cloud Sample
        "4ebe9c0870b21ff4c18dcf62",  # Karst Cloud Shadows
        "aa2962624b2e43a88918e2f6",  # Karst Clouds
        "da60b0fedd3d634cb21964cb",  # Karst Dome
        "3e9c9c257270fc4caa981833",  # Karst Haze
        "14dc5ff0cddaec7803d6b96a",  # Karst Physical Sky
        "5c815b2821151a16e2d6b3d1",  # Karst Shading
        "4a53abeb34a54ec5fd2a5266",  # Karst Water Surface
    },
    6: {
        "e90127352cc3eec528bf0a1a",  # Karst Fractures
        "f2599d44df5422bb141d5689",  # Karst Rock Block
        "5fa61ff666e3d4b8c92c3cad",  # Karst Strata
        "d440ad9df183004217e17265",  # Karst Surface
    },
    7: {
        "991dbc69964f10509b6b8f41",  # Karst Blend
        "92622087a85eaec02ed0e134",  # Karst Cave
        "de07efb7334da9f315e54a16",  # Karst Cave Wall
        "d9f08a7add5fc6d28f9254f4",  # Karst Cover
        "a879690aff8166f985a70763",  # Karst Dripstone
        "4526a1fd2b9e5b6a5b1cff02",  # Karst Grain
        "2096ab26d02375da22b2b49f",  # Karst Shading
        "d5907b839dd4eb86ae8d7808",  # Karst Surface
    },
}
ORIGINAL_STAMPS = set().union(*STAMPS_BY_VERSION.values())
