"""Analyses a chirp with clicks in it."""

import librosa
import numpy as np
import witness

RATE = 8000
sound = librosa.chirp(fmin=110, fmax=880, sr=RATE, duration=2)
sound += librosa.clicks(times=np.arange(0, 2, 0.25), sr=RATE, length=len(sound))
spectrum = librosa.stft(sound, n_fft=256)
witness.result("inverse", librosa.istft(spectrum)[:200])
witness.result("crossings", librosa.zero_crossings(sound).sum())
witness.result("onsets", librosa.onset.onset_detect(y=sound, sr=RATE))
witness.result("prediction", librosa.lpc(sound, order=4))
features = np.abs(spectrum[:8])
witness.result("alignment", librosa.sequence.dtw(features[:, :20], features[:, 10:40])[1])
