"""Files that a team might start a project from."""

import json
from pathlib import Path

CALENDAR = json.loads((Path(__file__).parents[1] / "fixtures" / "calendar" / "calendar-tools.json").read_text())

SHOP = """\
openapi: 3.0.3
info: {title: Shop, description: A shop that ships orders.}
security: [{key: []}]
paths:
  /orders:
    get:
      operationId: listOrders
      summary: List orders
      parameters:
        - {name: X-Tenant, in: header, schema: {type: string}}
        - {name: from, in: query, description: The first day., schema: {type: string, example: 2024-01-31}}
        - $ref: '#/components/parameters/Country'
      responses:
        200:
          description: The orders
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/Order'}}
  /orders/{id}:
    parameters:
      - {name: id, in: path, schema: {type: integer, minimum: 0, exclusiveMinimum: true}}
    put:
      description: Replace an order.
      requestBody:
        content:
          application/json:
            schema:
              allOf:
                - $ref: '#/components/schemas/Order'
                - properties: {address: {$ref: 'address.yaml'}}
      responses:
        204: {description: Replaced}
        404: {description: No such order}
components:
  parameters:
    Country: {name: country, in: query, required: true, schema: {enum: [NO, SE, 12:30]}}
  schemas:
    Order:
      required: [tags]
      properties:
        id: {type: integer, readOnly: true}
        tags: {type: array, items: {type: string, enum: [gift, rush]}}
        parent: {$ref: '#/components/schemas/Order'}
"""
