"counted at most",
