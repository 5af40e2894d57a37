def scaled(x):
    return x * 3.25
