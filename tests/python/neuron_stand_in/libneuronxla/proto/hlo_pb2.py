class HloModuleProto:
    """The few methods of a protobuf message, over the wire format `id;graph`."""

    def __init__(self, graph="", id=0):
        self.graph, self.id = graph, id

    def SerializeToString(self, deterministic=False):
        return f"{self.id};{self.graph}".encode()

    def ParseFromString(self, data):
        number, self.graph = data.decode().split(";", 1)
        self.id = int(number)

    def ClearField(self, name):
        setattr(self, name, type(getattr(self, name))())

    def __str__(self):
        return f'name: "{self.graph}"\n'
